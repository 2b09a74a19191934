/* The table of PTX's types, and the lookup of a type by name. */
#include "engine/ptx/types.h"

const struct ptx_type_info ptx_types[TYPE_COUNT] = {
#define TYPE(name, spelling, bits, kind, element) \
    [TYPE_##name] = {{spelling, sizeof(spelling) - 1}, bits, kind, TYPE_##element},
    PTX_TYPES(TYPE)
#undef TYPE
};

enum ptx_type ptx_type_named(struct slice name)
{
    for (enum ptx_type type = TYPE_NONE + 1; type < TYPE_COUNT; type++)
        if (ptx_types[type].name.start[0] == name.start[0] &&
            slice_equal(ptx_types[type].name, name))
            return type;
    return TYPE_NONE;
}
