/* Asks the ptxas on PATH, if there is one, what only a GPU's compiler knows. */
#pragma once

/* The registers that it gives a kernel, or 0 if it does not say. */
unsigned ptxas_count_registers(const char *ptx, const char *kernel, unsigned capability);
