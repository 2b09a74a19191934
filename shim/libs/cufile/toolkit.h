/* Includes NVIDIA's declarations of cuFile, from which the build takes the entry points'
 * signatures. */
#pragma once

#include <cufile.h>
#include <sys/uio.h>

/* These are newer than the headers. Their vectors are laid out as struct iovec is. */
ssize_t file_cuFileReadv(CUfileHandle_t handle, const struct iovec *vectors, size_t count,
                         off_t file_offset, unsigned flags);
ssize_t file_cuFileWritev(CUfileHandle_t handle, const struct iovec *vectors, size_t count,
                          off_t file_offset, unsigned flags);
