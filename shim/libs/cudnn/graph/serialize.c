/* Writes a tree of descriptors as one JSON array of integers, and reads it back through the entry
 * points that a program would call, so that damaged text meets the same checks.
 *
 *   descriptor := type, the number of attributes, attribute...
 *   attribute  := name, element type, the number of values, (descriptor | a value's bits)... */
#include "shim/libs/cudnn/graph/serialize.h"

#include <inttypes.h>
#include <stdio.h>

static const char OPENING[] = "{\"accelRunGraph\":[", CLOSING[] = "0]}";

/* The deepest tree is a graph, attention, its subgraph, an operation, a tensor and its offsets. */
enum { MAX_DEPTH = 8, MAX_SAVED_VALUES = 1 << 16 };

static bool is_saved(const struct opgraph_attribute *attribute)
{
    return attribute->type != CUDNN_TYPE_HANDLE &&
           attribute->name != CUDNN_ATTR_OPERATIONGRAPH_ENGINE_GLOBAL_COUNT;
}

static void write_descriptor(FILE *out, const struct opgraph_descriptor *descriptor)
{
    int saved = 0;
    VEC_EACH (attribute, &descriptor->attributes)
        saved += is_saved(attribute);
    fprintf(out, "%d,%d,", descriptor->type, saved);
    VEC_EACH (attribute, &descriptor->attributes) {
        if (!is_saved(attribute))
            continue;
        fprintf(out, "%d,%d,%" PRId64 ",", attribute->name, attribute->type, attribute->count);
        size_t size = attribute_value_size(attribute->type);
        for (int64_t i = 0; i < attribute->count; i++) {
            int64_t bits = 0;
            memcpy(&bits, (char *)attribute->values + i * size, size);
            if (attribute->type == CUDNN_TYPE_BACKEND_DESCRIPTOR)
                write_descriptor(out, ((struct opgraph_descriptor **)attribute->values)[i]);
            else
                fprintf(out, "%" PRId64 ",", bits);
        }
    }
}

char *serialize_graph(const struct opgraph_descriptor *graph)
{
    char *json = NULL;
    size_t size;
    FILE *out = open_memstream(&json, &size);
    if (!out)
        return NULL;
    fputs(OPENING, out);
    write_descriptor(out, graph);
    fputs(CLOSING, out);
    fclose(out);
    return json;
}

static cudnnStatus_t read_number(const char **text, int64_t *value)
{
    char *end;
    *value = strtoll(*text, &end, 10);
    if (end == *text || *end != ',')
        return FAILURE(CUDNN_STATUS_BAD_PARAM, "the plan's JSON is damaged");
    *text = end + 1;
    return CUDNN_STATUS_SUCCESS;
}

static cudnnStatus_t read_descriptor(const char **text, int depth, cudnnBackendDescriptor_t *made);

static cudnnStatus_t read_attribute(const char **text, int depth, cudnnBackendDescriptor_t owner)
{
    int64_t name, type, count;
    TRY(read_number(text, &name) ?: read_number(text, &type) ?: read_number(text, &count));
    REQUIRE(count >= 0 && count <= MAX_SAVED_VALUES);
    bool are_children = (cudnnBackendAttributeType_t)type == CUDNN_TYPE_BACKEND_DESCRIPTOR;
    size_t size = attribute_value_size(type);
    FREED void *values = xcalloc(count + 1, size);
    cudnnBackendDescriptor_t *children = values;
    cudnnStatus_t status = CUDNN_STATUS_SUCCESS;
    for (int64_t i = 0, bits; i < count && !status; i++) {
        if (are_children) {
            status = read_descriptor(text, depth + 1, &children[i]);
        } else {
            status = read_number(text, &bits);
            memcpy((char *)values + i * size, &bits, size);
        }
    }
    status = status ?: dnn_cudnnBackendSetAttribute(owner, name, type, count, values);
    for (int64_t i = 0; are_children && i < count; i++)
        dnn_cudnnBackendDestroyDescriptor(children[i]);
    return status;
}

/* The caller destroys `*made`, even after a failure. */
static cudnnStatus_t read_descriptor(const char **text, int depth, cudnnBackendDescriptor_t *made)
{
    int64_t type, count;
    REQUIRE(depth <= MAX_DEPTH);
    TRY(read_number(text, &type) ?: read_number(text, &count));
    REQUIRE((cudnnBackendDescriptorType_t)type != CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
    TRY(dnn_cudnnBackendCreateDescriptor(type, made));
    for (int64_t i = 0; i < count; i++)
        TRY(read_attribute(text, depth, *made));
    return dnn_cudnnBackendFinalize(*made);
}

static cudnnStatus_t take_graph(cudnnBackendDescriptor_t handle, struct opgraph_descriptor **graph)
{
    TRY(descriptor_find(handle, graph));
    REQUIRE((*graph)->type == CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR);
    (*graph)->references++;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t deserialize_graph(const char *json, struct opgraph_descriptor **graph)
{
    if (strncmp(json, OPENING, strlen(OPENING)) != 0)
        return REFUSAL("cuDNN's graph API with a saved plan that accel-run did not write");
    json += strlen(OPENING);
    cudnnBackendDescriptor_t handle = NULL;
    cudnnStatus_t status = read_descriptor(&json, 0, &handle) ?: take_graph(handle, graph);
    dnn_cudnnBackendDestroyDescriptor(handle);
    return status;
}
