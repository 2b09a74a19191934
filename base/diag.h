/* A diagnostic: why something failed, in words for the user. The caller decides whether to show
 * it. */
#pragma once

#include "base/macros.h"

struct diag {
    char text[1024];
    /* Whether the PTX is at fault and ptxas is known to reject it too. False for features that we
     * lack, and when in doubt. */
    bool invalid;
};

/* Sets the text and clears `invalid`. Always returns false, so that a failing function can return
 * the result. */
bool diag_fail(struct diag *diag, const char *format, ...) PRINTF_LIKE(2);
