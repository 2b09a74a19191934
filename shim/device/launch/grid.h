/* The launch command, which runs a kernel's grid on the engine. */
#pragma once

#include "shim/device/stream/command.h"

extern const struct command_ops launch_ops;
