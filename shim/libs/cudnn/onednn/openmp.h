/* Controls the small OpenMP runtime that runs oneDNN's parallel regions on our thread pool. */
#pragma once

#include "shim/libs/cudnn/onednn/module.h"

void openmp_start(unsigned threads, team_runner *runner);

/* Whether a team could not be given its threads. That parallel region and all later ones are
 * skipped, so nothing that oneDNN has made since may be used. */
bool openmp_has_failed(void);
