/* The checks on copies, fills and library routines, and the bookkeeping around every command. */
#pragma once

#include "shim/device/stream/observer.h"

extern const struct command_observer command_checks;
