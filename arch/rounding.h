/* The rounding modes of PTX's floating-point instructions. */
#pragma once

/* In the order of .rn, .rz, .rm, .rp and .rna. */
enum rounding { ROUND_NEAREST, ROUND_ZERO, ROUND_DOWN, ROUND_UP, ROUND_NEAREST_AWAY };
