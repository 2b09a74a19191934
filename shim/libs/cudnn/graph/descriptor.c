/* The entry points that create and destroy the graph API's descriptors, and set and get their
 * attributes, which are checked against attributes.def. */
#include "shim/libs/cudnn/graph/descriptor.h"

#include "shim/face/call.h"

enum { MAX_VALUES = 1 << 16, ANY_CHILD = -1 };

/* A number up to these limits that our headers lack is taken for a feature of a later cuDNN. */
enum { MAX_LATER_DESCRIPTOR_TYPE = 99, MAX_LATER_ATTRIBUTE = 9999 };

static const struct rule {
    cudnnBackendDescriptorType_t owner;
    cudnnBackendAttributeName_t name;
    const char *spelling;
    cudnnBackendAttributeType_t type;
    enum { OPTIONAL, REQUIRED, READ_ONLY } need;
    int64_t max_count;
    int child;
} rules[] = {
#define OWNED(owner, name) \
    CUDNN_BACKEND_##owner##_DESCRIPTOR, CUDNN_ATTR_##name, "CUDNN_ATTR_" #name
#define ONE(owner, name, type, need) {OWNED(owner, name), CUDNN_TYPE_##type, need, 1, ANY_CHILD},
#define MANY(owner, name, type, need) \
    {OWNED(owner, name), CUDNN_TYPE_##type, need, MAX_VALUES, ANY_CHILD},
#define TEXT(owner, name) {OWNED(owner, name), CUDNN_TYPE_CHAR, OPTIONAL, INT32_MAX, ANY_CHILD},
#define CHILD(owner, name, child, need)                          \
    {OWNED(owner, name), CUDNN_TYPE_BACKEND_DESCRIPTOR, need, 1, \
     CUDNN_BACKEND_##child##_DESCRIPTOR},
#include "shim/libs/cudnn/graph/attributes.def"
};

/* The object behind a cudnnBackendDescriptor_t. cudnnBackendGetAttribute can replace the descriptor
 * that it points to. */
struct backend_descriptor {
    struct opgraph_descriptor *descriptor;
};

static void release_holder(void *holder)
{
    descriptor_release(((struct backend_descriptor *)holder)->descriptor);
    free(holder);
}

static const struct handle_type backend_descriptor_type = {
    "backend_descriptor", sizeof(struct backend_descriptor), release_holder};

size_t attribute_value_size(cudnnBackendAttributeType_t type)
{
    switch (type) {
    case CUDNN_TYPE_CHAR: return sizeof(char);
    case CUDNN_TYPE_BOOLEAN: return sizeof(bool);
    case CUDNN_TYPE_INT64: return sizeof(int64_t);
    case CUDNN_TYPE_DOUBLE: return sizeof(double);
    case CUDNN_TYPE_HANDLE:
    case CUDNN_TYPE_VOID_PTR:
    case CUDNN_TYPE_BACKEND_DESCRIPTOR: return sizeof(void *);
    default: return sizeof(int32_t);
    }
}

struct opgraph_descriptor *descriptor_create(cudnnBackendDescriptorType_t type)
{
    struct opgraph_descriptor *descriptor = xcalloc(1, sizeof *descriptor);
    descriptor->type = type;
    descriptor->references = 1;
    return descriptor;
}

static void release_values(const struct opgraph_attribute *attribute)
{
    for (int64_t i = 0; attribute->type == CUDNN_TYPE_BACKEND_DESCRIPTOR && i < attribute->count;
         i++)
        descriptor_release(((struct opgraph_descriptor **)attribute->values)[i]);
    free(attribute->values);
}

void descriptor_release(struct opgraph_descriptor *descriptor)
{
    if (--descriptor->references)
        return;
    VEC_EACH (attribute, &descriptor->attributes)
        release_values(attribute);
    VEC_FREE(&descriptor->attributes);
    free(descriptor->program);
    free(descriptor);
}

cudnnStatus_t descriptor_find(cudnnBackendDescriptor_t handle,
                              struct opgraph_descriptor **descriptor)
{
    struct backend_descriptor *holder = typed_handle_find(&backend_descriptor_type, handle);
    if (!holder)
        return not_live("handle", &backend_descriptor_type);
    *descriptor = holder->descriptor;
    return CUDNN_STATUS_SUCCESS;
}

void descriptor_set(struct opgraph_descriptor *descriptor, cudnnBackendAttributeName_t name,
                    cudnnBackendAttributeType_t type, int64_t count, const void *values)
{
    struct opgraph_attribute fresh = {name, type, count,
                                      xcalloc(count + 1, attribute_value_size(type))};
    if (count)
        memcpy(fresh.values, values, count * attribute_value_size(type));
    for (int64_t i = 0; type == CUDNN_TYPE_BACKEND_DESCRIPTOR && i < count; i++)
        ((struct opgraph_descriptor **)fresh.values)[i]->references++;
    VEC_EACH (attribute, &descriptor->attributes) {
        if (attribute->name == name) {
            release_values(attribute);
            *attribute = fresh;
            return;
        }
    }
    VEC_PUSH(&descriptor->attributes, fresh);
}

struct opgraph_attribute descriptor_get(const struct opgraph_descriptor *descriptor,
                                        cudnnBackendAttributeName_t name)
{
    VEC_EACH (attribute, &descriptor->attributes)
        if (attribute->name == name)
            return *attribute;
    return (struct opgraph_attribute){.name = name};
}

int64_t integer_or(const struct opgraph_descriptor *descriptor, cudnnBackendAttributeName_t name,
                   int64_t otherwise)
{
    struct opgraph_attribute attribute = descriptor_get(descriptor, name);
    return !attribute.count                       ? otherwise
           : attribute.type == CUDNN_TYPE_INT64   ? *(int64_t *)attribute.values
           : attribute.type == CUDNN_TYPE_BOOLEAN ? *(uint8_t *)attribute.values
                                                  : *(int32_t *)attribute.values;
}

double real_or(const struct opgraph_descriptor *descriptor, cudnnBackendAttributeName_t name,
               double otherwise)
{
    struct opgraph_attribute attribute = descriptor_get(descriptor, name);
    return !attribute.count                     ? otherwise
           : attribute.type == CUDNN_TYPE_FLOAT ? *(float *)attribute.values
                                                : *(double *)attribute.values;
}

struct opgraph_descriptor *child_of(const struct opgraph_descriptor *descriptor,
                                    cudnnBackendAttributeName_t name)
{
    struct opgraph_attribute attribute = descriptor_get(descriptor, name);
    return attribute.count ? *(struct opgraph_descriptor **)attribute.values : NULL;
}

cudnnStatus_t check_complete(const struct opgraph_descriptor *descriptor)
{
    for (const struct rule *rule = rules; rule < rules + COUNT_OF(rules); rule++)
        if (rule->owner == descriptor->type && rule->need == REQUIRED &&
            !descriptor_get(descriptor, rule->name).count)
            return FAILURE(CUDNN_STATUS_BAD_PARAM, "%s is not set", rule->spelling);
    return CUDNN_STATUS_SUCCESS;
}

static bool is_supported(cudnnBackendDescriptorType_t type)
{
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        if (rules[i].owner == type)
            return true;
    return false;
}

cudnnStatus_t dnn_cudnnBackendCreateDescriptor(cudnnBackendDescriptorType_t type,
                                               cudnnBackendDescriptor_t *handle)
{
    if (!is_supported(type)) {
        REQUIRE_OR(CUDNN_LACKS, AT_MOST(type, MAX_LATER_DESCRIPTOR_TYPE));
        if (!name_of_descriptor_type(type))
            return REFUSAL("cudnnBackendCreateDescriptor with descriptor type %d", type);
        return REFUSAL("cudnnBackendCreateDescriptor with %s", name_of_descriptor_type(type));
    }
    struct backend_descriptor holder = {descriptor_create(type)};
    cudnnStatus_t status =
        typed_handle_create(&face_codes, &backend_descriptor_type, &holder, handle);
    if (status != CUDNN_STATUS_SUCCESS)
        descriptor_release(holder.descriptor);
    return status;
}

cudnnStatus_t dnn_cudnnBackendDestroyDescriptor(cudnnBackendDescriptor_t handle)
{
    return destroy_handle(&backend_descriptor_type, handle);
}

static cudnnStatus_t find_rule(const struct opgraph_descriptor *descriptor,
                               cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type,
                               bool is_query, const struct rule **found)
{
    for (const struct rule *rule = rules; rule < rules + COUNT_OF(rules); rule++) {
        if (rule->name != name)
            continue;
        REQUIRE(rule->owner == descriptor->type);
        if (type != rule->type && rule + 1 < rules + COUNT_OF(rules) && rule[1].name == name)
            continue;
        REQUIRE_OR(CUDNN_STATUS_BAD_PARAM_ATTRIBUTE_TYPE,
                   type == rule->type ||
                       (type == CUDNN_TYPE_FLOAT && rule->type == CUDNN_TYPE_DOUBLE));
        *found = rule;
        return CUDNN_STATUS_SUCCESS;
    }
    if (!is_query && !name_of_attribute(name) && AT_MOST(name, MAX_LATER_ATTRIBUTE))
        return REFUSAL("cuDNN's graph API with attribute %d", name);
    REQUIRE(name_of_attribute(name));
    if (!is_query)
        return REFUSAL("cuDNN's graph API with %s", name_of_attribute(name));
    call_refuse(name_of_attribute(name), REFUSED_QUERY);
    return FAILURE(ONLY_A_QUERY(CUDNN_STATUS_NOT_SUPPORTED), "%s", name_of_attribute(name));
}

cudnnStatus_t dnn_cudnnBackendSetAttribute(cudnnBackendDescriptor_t handle,
                                           cudnnBackendAttributeName_t name,
                                           cudnnBackendAttributeType_t type, int64_t count,
                                           const void *values)
{
    struct opgraph_descriptor *descriptor;
    const struct rule *rule;
    TRY(descriptor_find(handle, &descriptor));
    REQUIRE(!descriptor->finalized);
    TRY(find_rule(descriptor, name, type, false, &rule));
    REQUIRE(rule->need != READ_ONLY);
    REQUIRE(count || rule->need == OPTIONAL);
    REQUIRE(count == 0 || (count > 0 && count <= rule->max_count && values));

    FREED struct opgraph_descriptor **children = NULL;
    if (type == CUDNN_TYPE_BACKEND_DESCRIPTOR) {
        children = xcalloc(count + 1, sizeof *children);
        for (int64_t i = 0; i < count; i++) {
            TRY(descriptor_find(((const cudnnBackendDescriptor_t *)values)[i], &children[i]));
            REQUIRE(rule->child == ANY_CHILD || rule->child == (int)children[i]->type);
            REQUIRE_OR(CUDNN_STATUS_BAD_PARAM_NOT_FINALIZED, children[i]->finalized);
        }
        values = children;
    }
    descriptor_set(descriptor, name, type, count, values);
    return CUDNN_STATUS_SUCCESS;
}

static cudnnStatus_t share_with(cudnnBackendDescriptor_t handle,
                                struct opgraph_descriptor *descriptor)
{
    struct backend_descriptor *holder = typed_handle_find(&backend_descriptor_type, handle);
    if (!holder)
        return not_live("handle", &backend_descriptor_type);
    REQUIRE(holder->descriptor->type == descriptor->type);
    descriptor->references++;
    descriptor_release(holder->descriptor);
    holder->descriptor = descriptor;
    return CUDNN_STATUS_SUCCESS;
}

/* If the caller has no room for values, `*count` is the number that exist. Otherwise it is the
 * number that were stored. */
cudnnStatus_t dnn_cudnnBackendGetAttribute(cudnnBackendDescriptor_t handle,
                                           cudnnBackendAttributeName_t name,
                                           cudnnBackendAttributeType_t type, int64_t room,
                                           int64_t *count, void *values)
{
    struct opgraph_descriptor *descriptor;
    const struct rule *rule;
    TRY(descriptor_find(handle, &descriptor));
    REQUIRE_OR(CUDNN_STATUS_NOT_INITIALIZED, descriptor->finalized);
    REQUIRE(room >= 0 || !values);
    TRY(find_rule(descriptor, name, type, true, &rule));

    struct opgraph_attribute attribute = descriptor_get(descriptor, name);
    REQUIRE_OR(CUDNN_STATUS_BAD_PARAM_ATTRIBUTE_TYPE,
               !attribute.count || attribute.type == type || rule->type == CUDNN_TYPE_DOUBLE);
    int64_t given = values ? MIN(room, attribute.count) : 0;
    if (given && type == CUDNN_TYPE_BACKEND_DESCRIPTOR)
        for (int64_t i = 0; i < given; i++)
            TRY(share_with(((void **)values)[i],
                           ((struct opgraph_descriptor **)attribute.values)[i]));
    else if (given && type == CUDNN_TYPE_FLOAT)
        *(float *)values = (float)real_or(descriptor, name, 0);
    else if (given && type == CUDNN_TYPE_DOUBLE)
        *(double *)values = real_or(descriptor, name, 0);
    else if (given)
        memcpy(values, attribute.values, given * attribute_value_size(type));
    SET_OUTPUT(count, values && type == CUDNN_TYPE_INT64 ? given : given ?: attribute.count);
    return CUDNN_STATUS_SUCCESS;
}
