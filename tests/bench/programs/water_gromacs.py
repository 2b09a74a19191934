"""GROMACS takes 200 steps of a 3.7 nm box of water, with PME and every task on the one device."""

import subprocess
from pathlib import Path

import numpy as np
from timing import ON_CUDA, report

PARAMETERS = "nsteps = 200\ndt = 0.002\ncoulombtype = PME\nrcoulomb = 0.9\nrvdw = 0.9\n"
TOPOLOGY = """
#include "oplsaa.ff/forcefield.itp"
#include "oplsaa.ff/spce.itp"
[ system ]
Water
[ molecules ]
"""


def gmx(arguments, answers=b""):
    subprocess.run(["gmx", *arguments.split()], input=answers, capture_output=True, check=True)


def simulate():
    device = "gpu" if ON_CUDA else "cpu"
    gmx(f"mdrun -ntmpi 1 -notunepme -nb {device} -pme {device} -update {device}")
    gmx("energy", answers=b"Potential\n")
    return np.loadtxt("energy.xvg", comments=["#", "@"])[-1, 1]


Path("grompp.mdp").write_text(PARAMETERS)
Path("topol.top").write_text(TOPOLOGY)
gmx("solvate -cs spc216 -box 3.72412 -o conf.gro -p topol.top")
gmx("grompp")
report(simulate)
