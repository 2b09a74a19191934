"""OpenMM takes 200 steps of a 3 nm box of water, with PME."""

import openmm
from openmm import app, unit
from timing import ON_CUDA, report

field = app.ForceField("amber14/tip3p.xml")
model = app.Modeller(app.Topology(), [])
model.addSolvent(field, boxSize=openmm.Vec3(3, 3, 3) * unit.nanometer)
system = field.createSystem(model.topology, nonbondedMethod=app.PME, nonbondedCutoff=0.9)
integrator = openmm.VerletIntegrator(0.001)
platform = openmm.Platform.getPlatformByName("CUDA" if ON_CUDA else "CPU")
context = openmm.Context(system, integrator, platform)
context.setPositions(model.positions)


def energy_after(steps):
    integrator.step(steps)
    return context.getState(energy=True).getPotentialEnergy() / unit.kilojoule_per_mole


energy_after(1)  # NVRTC's work is not ours
report(lambda: energy_after(200))
