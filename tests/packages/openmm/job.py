"""Simulates a box of water with PME, and compares forces and a trajectory with the reference's."""

import numpy as np
import openmm
from openmm import app, unit

field = app.ForceField("amber14/tip3p.xml")
model = app.Modeller(app.Topology(), [])
model.addSolvent(field, boxSize=openmm.Vec3(1.7, 1.7, 1.7) * unit.nanometer)
system = field.createSystem(model.topology, nonbondedMethod=app.PME, nonbondedCutoff=0.8)


def simulate(platform):
    integrator = openmm.VerletIntegrator(0.001)
    context = openmm.Context(system, integrator, openmm.Platform.getPlatformByName(platform))
    context.setPositions(model.positions)
    start = context.getState(energy=True, forces=True)
    integrator.step(10)
    end = context.getState(positions=True)
    return (
        start.getPotentialEnergy().value_in_unit(unit.kilojoule_per_mole),
        start.getForces(asNumpy=True).value_in_unit(unit.kilojoule_per_mole / unit.nanometer),
        end.getPositions(asNumpy=True).value_in_unit(unit.nanometer),
    )


energy, forces, positions = simulate("CUDA")
right_energy, right_forces, right_positions = simulate("Reference")
np.testing.assert_allclose(energy, right_energy, rtol=1e-4)
np.testing.assert_allclose(forces, right_forces, atol=1e-3 * np.abs(right_forces).max())
np.testing.assert_allclose(positions, right_positions, atol=1e-4)
assert np.abs(positions - model.positions.value_in_unit(unit.nanometer)).max() > 1e-3
