/* Looks up the names of cuDNN's enumerators, in tables that the build generates from cudnn.h. */
#include "shim/libs/cudnn/enum_names.h"

#include "base/macros.h"

struct enumerator {
    int value;
    const char *name, *words;
};

static const struct enumerator statuses[] = {
#include "shim/libs/cudnn/cudnnStatus_t.h"
};
static const struct enumerator data_types[] = {
#include "shim/libs/cudnn/cudnnDataType_t.h"
};
static const struct enumerator descriptor_types[] = {
#include "shim/libs/cudnn/cudnnBackendDescriptorType_t.h"
};
static const struct enumerator attributes[] = {
#include "shim/libs/cudnn/cudnnBackendAttributeName_t.h"
};

static const char *name_in(const struct enumerator *list, size_t count, int value)
{
    for (size_t i = 0; i < count; i++)
        if (list[i].value == value)
            return list[i].name;
    return NULL;
}

const char *name_of_status(cudnnStatus_t status)
{
    return name_in(statuses, COUNT_OF(statuses), status);
}

const char *name_of_data_type(cudnnDataType_t type)
{
    return name_in(data_types, COUNT_OF(data_types), type);
}

const char *name_of_descriptor_type(cudnnBackendDescriptorType_t type)
{
    return name_in(descriptor_types, COUNT_OF(descriptor_types), type);
}

const char *name_of_attribute(cudnnBackendAttributeName_t name)
{
    return name_in(attributes, COUNT_OF(attributes), name);
}
