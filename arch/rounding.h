/* IEEE 754's rounding modes. */
#pragma once

/* In the order of PTX's .rn, .rz, .rm, .rp and .rna. */
enum rounding { ROUND_NEAREST, ROUND_ZERO, ROUND_DOWN, ROUND_UP, ROUND_NEAREST_AWAY };
