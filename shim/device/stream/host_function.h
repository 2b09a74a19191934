/* Runs a function of the program in stream order: cudaLaunchHostFunc and cudaStreamAddCallback. */
#pragma once

#include "shim/device/stream/stream.h"

struct command host_function_command(struct host_command host);
enum status host_function_submit(struct stream *stream, struct host_command host);
