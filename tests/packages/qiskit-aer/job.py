"""Simulates a random circuit as a state vector and as a density matrix, on both devices."""

import numpy as np
from qiskit import QuantumCircuit
from qiskit_aer import AerSimulator

QUBITS = 5


def final_state(device, method):
    generator = np.random.default_rng(1)
    circuit = QuantumCircuit(QUBITS)
    for _ in range(20):
        first, second = generator.choice(QUBITS, 2, replace=False).tolist()
        circuit.u(*generator.uniform(0, np.pi, 3), first)
        circuit.cx(first, second)
    circuit.save_state(label="state")
    result = AerSimulator(device=device, method=method).run(circuit).result()
    assert result.results[0].metadata["device"] == device
    return result.data()["state"].data


for method in "statevector", "density_matrix":
    np.testing.assert_allclose(final_state("GPU", method), final_state("CPU", method), atol=1e-12)
