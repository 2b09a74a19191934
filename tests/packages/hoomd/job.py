"""Integrates a Lennard-Jones liquid on the GPU and on the CPU, from the same state."""

import hoomd
import numpy as np

SIDE, SPACING = 8, 1.2


def simulate(device):
    generator = np.random.default_rng(1)
    lattice = (np.indices([SIDE] * 3).reshape(3, -1).T - (SIDE - 1) / 2) * SPACING
    snapshot = hoomd.Snapshot()
    snapshot.configuration.box = [SIDE * SPACING] * 3 + [0] * 3
    snapshot.particles.N = len(lattice)
    snapshot.particles.types = ["A"]
    snapshot.particles.position[:] = lattice
    snapshot.particles.velocity[:] = generator.normal(size=lattice.shape)
    simulation = hoomd.Simulation(device=device, seed=1)
    simulation.create_state_from_snapshot(snapshot)

    pairs = hoomd.md.pair.LJ(hoomd.md.nlist.Cell(buffer=0.4), default_r_cut=2.5)
    pairs.params["A", "A"] = {"epsilon": 1, "sigma": 1}
    method = hoomd.md.methods.ConstantVolume(hoomd.filter.All())
    simulation.operations.integrator = hoomd.md.Integrator(0.005, methods=[method], forces=[pairs])
    simulation.run(100)
    return simulation.state.get_snapshot().particles.velocity.copy(), pairs.energy


velocities, energy = simulate(hoomd.device.GPU())
expected_velocities, expected_energy = simulate(hoomd.device.CPU())
np.testing.assert_allclose(velocities, expected_velocities, atol=1e-3)
np.testing.assert_allclose(energy, expected_energy, rtol=1e-5)
