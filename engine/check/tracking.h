/* Collects a launch's footprint for --check=stream. The device compares it with the footprints of
 * other work. */
#pragma once

#include "engine/check/checker.h"

void tracking_prepare(struct kernel_checks *kernel_checks, struct interp_code *code);
void tracking_note(const struct warp_access *access, uint32_t lanes);
void tracking_finish(struct checker *checker);
