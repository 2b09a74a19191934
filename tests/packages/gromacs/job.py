"""Simulates a box of water with PME, with every task on the GPU and then on the CPU."""

import subprocess
from pathlib import Path

import numpy as np

PARAMETERS = """
nsteps = 20
dt = 0.002
coulombtype = PME
rcoulomb = 0.8
rvdw = 0.8
nstcalcenergy = 10
nstenergy = 10
"""
TOPOLOGY = """
#include "oplsaa.ff/forcefield.itp"
#include "oplsaa.ff/spce.itp"
[ system ]
Water
[ molecules ]
"""


def gmx(arguments, answers=""):
    subprocess.run(["gmx", "-nobackup", *arguments.split()], input=answers, text=True, check=True)


def energies(device):
    gmx(f"mdrun -ntmpi 1 -notunepme -nb {device} -pme {device} -update {device}")
    gmx("energy", answers="LJ-(SR)\nCoulomb-(SR)\nCoul.-recip.\nKinetic-En.\n")
    return np.loadtxt("energy.xvg", comments=["#", "@"])


Path("grompp.mdp").write_text(PARAMETERS)
Path("topol.top").write_text(TOPOLOGY)
gmx("solvate -cs spc216 -box 1.87 -o conf.gro -p topol.top")
gmx("grompp")
on_gpu = energies("gpu")
assert on_gpu.shape == (3, 5)
np.testing.assert_allclose(on_gpu, energies("cpu"), rtol=1e-3)
