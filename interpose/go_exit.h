/* Hooks the exit of Go programs, whose runtime makes the exit_group system call itself. */
#pragma once

#include "interpose/dynamic_loader.h"

/* If the object holds Go's runtime, redirects that system call to exit_at_once(). */
void go_exit_divert(const struct loaded_object *object);
