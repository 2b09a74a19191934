#pragma once

#include "interpose/dynamic_loader.h"

/* Go's runtime ends a process with a system call of its own. If the object holds that runtime, this
 * sends the call to exit_at_once(). */
void go_exit_divert(const struct loaded_object *object);
