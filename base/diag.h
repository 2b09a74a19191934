/* Why something failed, in words for the user. The caller decides whether to show it. */
#pragma once

#include "base/macros.h"

struct diag {
    char text[1024];
    /* The PTX is at fault, and ptxas is known to reject it too. False for what we lack, and in
     * doubt. */
    bool invalid;
};

/* Always false, so that a failing function can return it. Clears `invalid`. */
bool diag_fail(struct diag *diag, const char *format, ...) PRINTF_LIKE(2);
