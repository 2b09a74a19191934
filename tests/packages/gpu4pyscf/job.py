"""Finds the Hartree-Fock energy of a water molecule, on the GPU and with PySCF on the CPU."""

import numpy as np
import pyscf

water = pyscf.M(atom="O 0 0 0; H 0 0.757 0.587; H 0 -0.757 0.587", basis="sto-3g", verbose=0)
on_gpu = water.RHF().to_gpu().run()
assert on_gpu.converged
np.testing.assert_allclose(on_gpu.e_tot, water.RHF().kernel(), rtol=0, atol=1e-8)
