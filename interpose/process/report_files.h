#pragma once

#include "base/macros.h"

/* Writes the files of --report and --junit, from what each process has left in the record. */
void reports_merge(int exit_status, unsigned verdict);
