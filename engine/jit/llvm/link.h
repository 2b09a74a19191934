/* Links the object file of one kernel. */
#pragma once

#include "engine/jit/compiler.h"

/* Ends the compiler if the object needs anything from outside itself. */
struct object_code link_object(const char *object);
