/* Implements the runtime API's lazy initialisation of the current device. */
#include "shim/device/enter.h"

#include "shim/device/context.h"

enum status device_enter(struct device **device)
{
    TRY(device_current(device));
    context_use_implicitly(*device);
    return device_sticky_error(*device);
}
