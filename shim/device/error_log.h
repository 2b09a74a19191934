/* The log of failed calls, which programs read through cuLogs* and cudaLogs*, or have written to
 * CUDA_LOG_FILE. */
#pragma once

#include "base/macros.h"
#include "shim/device/status.h"

void error_log_add(const char *call, int code, const char *code_name);

/* A function of the program that is given each new entry. `level` is always 0, which means an
 * error. */
typedef void (*error_log_callback)(void *data, unsigned level, char *message, size_t length);

/* Adds a callback. `handle` may be NULL. */
enum status error_log_subscribe(error_log_callback listener, void *data, void **handle);
enum status error_log_unsubscribe(const void *handle);

/* A position is the number of an entry. A read starts at `*position`, or at the oldest entry if
 * that is NULL, and moves it past the newest. */
enum status error_log_position(unsigned *position);
enum status error_log_write_file(unsigned *position, const char *path);
/* `size` holds the capacity, and is set to the length of the text. */
enum status error_log_read(unsigned *position, char *text, size_t *size);
