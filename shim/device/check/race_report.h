/* Turns races between streams, and with the host, into findings. */
#pragma once

#include "engine/check/check.h"
#include "shim/device/check/race.h"

/* Both give an access site, which names the work or the source line that made an access, and lasts
 * as long as the process. `place` may be NULL. `title` is a phrase such as "a copy". They are
 * thread-safe. */
const struct access_site *site_in_kernel(const char *symbol, const struct code_place *place);
const struct access_site *site_of_work(const char *title);

void report_stream_race(const struct stream_race *race);
/* `who` is a phrase such as "host code". */
void report_host_race(const char *who, bool writes, uintptr_t address, struct backtrace *backtrace,
                      struct racing_access conflict);
