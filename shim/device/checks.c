/* Holds the set of --check options that are on, which checker_attach() writes once. */
#include "shim/device/checks.h"

unsigned checks_on;
