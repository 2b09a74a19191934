/* The log of failed calls, which programs read through cuLogs* and cudaLogs*, or have written to
 * CUDA_LOG_FILE. */
#pragma once

#include "base/macros.h"
#include "shim/device/status.h"

void error_log_add(const char *call, int code, const char *code_name);

/* The level is always 0, for an error. */
typedef void (*error_log_callback)(void *data, unsigned level, char *message, size_t length);

/* `handle` may be NULL. */
enum status error_log_subscribe(error_log_callback listener, void *data, void **handle);
enum status error_log_unsubscribe(const void *handle);

/* A position numbers an entry. Reading moves it past the last, and NULL stands for the oldest. */
enum status error_log_position(unsigned *position);
enum status error_log_write_file(unsigned *position, const char *path);
/* `size` holds the capacity, and is set to the length of the text. */
enum status error_log_read(unsigned *position, char *text, size_t *size);
