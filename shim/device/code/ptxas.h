/* Asks the ptxas on PATH, if there is one, how many registers a kernel needs on a GPU. */
#pragma once

/* Returns the number of registers that ptxas reports for the kernel, or 0 if it reports none. */
unsigned ptxas_count_registers(const char *ptx, const char *kernel, unsigned capability);
