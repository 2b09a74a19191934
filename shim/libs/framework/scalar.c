/* Reads factors such as alpha from host or device memory. */
#include "shim/libs/framework/scalar.h"

#include "shim/device/stream/routine.h"

bool scalar_take(struct scalar *scalar, enum element type, const void *pointer, bool on_device)
{
    *scalar = (struct scalar){.type = type, .on_device = on_device ? pointer : NULL};
    if (pointer && !on_device)
        memcpy(&scalar->value, pointer, element_size(type));
    return pointer;
}

number scalar_value(const struct scalar *scalar)
{
    if (!scalar->on_device)
        return element_get(scalar->type, &scalar->value);
    return element_get(scalar->type, routine_reads(scalar->on_device, element_size(scalar->type)));
}
