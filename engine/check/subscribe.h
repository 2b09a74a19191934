/* Attaches the checker of --check to a kernel. */
#pragma once

#include "engine/run/kernel.h"

/* Installs the hooks for the module's checks in code that has just been translated. */
void check_subscribe(struct kernel *kernel);
