/* Includes NVIDIA's declarations of nvJPEG, from which the build takes the entry points'
 * signatures. */
#pragma once

#include <stddef.h>

#include <nvjpeg.h>
