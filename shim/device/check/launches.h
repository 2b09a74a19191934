/* Runs kernels under the engine's checks, and turns what those find into findings. */
#pragma once

#include "shim/device/launch/observer.h"

extern const struct launch_observer launch_checks;
