"""Simulates a quantum circuit and differentiates it, with cuStateVec and on the CPU."""

import pennylane as qml
from pennylane import numpy as np

WIRES = 6


def results(name):
    @qml.qnode(qml.device(name, wires=WIRES), diff_method="adjoint")
    def energy(angles):
        qml.StronglyEntanglingLayers(angles, range(WIRES))
        return qml.expval(qml.Z(0) @ qml.X(3))

    angles = np.linspace(0, 3, 2 * WIRES * 3).reshape(2, WIRES, 3)
    return energy(angles), qml.grad(energy)(angles)


for on_gpu, on_cpu in zip(results("lightning.gpu"), results("lightning.qubit"), strict=True):
    np.testing.assert_allclose(on_gpu, on_cpu, atol=1e-10)
