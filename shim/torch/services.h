/* What the core does for the bridge: it is the bridge's only contact with the device. */
#pragma once

#include "base/macros.h"
#include "shim/torch/bridge/common/interface.h"

const struct torch_core *torch_services(void);

struct torch_operator {
    const char *name;
    _Atomic uint64_t calls;
    const struct torch_operator *next;
};

/* The operators that the program has called, newest first. It can be walked at any time. */
const struct torch_operator *torch_operators(void);
