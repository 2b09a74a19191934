/* The log of failed calls, which programs read through cuLogs* and cudaLogs*, or have written to
 * CUDA_LOG_FILE. */
#pragma once

#include "base/macros.h"
#include "shim/device/status.h"

void journal_add_failure(const char *call, int code, const char *code_name);

/* The level is always 0, for an error. */
typedef void (*journal_listener)(void *data, unsigned level, char *message, size_t length);

/* `handle` may be NULL. */
enum status journal_listen(journal_listener listener, void *data, void **handle);
enum status journal_stop_listening(const void *handle);

/* A position numbers an entry. Reading moves it past the last, and NULL stands for the oldest. */
enum status journal_position(unsigned *position);
enum status journal_write_file(unsigned *position, const char *path);
/* `size` holds the capacity, and is set to the length of the text. */
enum status journal_read(unsigned *position, char *text, size_t *size);
