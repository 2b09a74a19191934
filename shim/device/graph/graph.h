/* CUDA graphs, as the faces see them. The runtime and the driver share these handles and rules, so
 * each call here checks all of its arguments. As in CUDA, a graph is not thread-safe. */
#pragma once

#include "shim/device/memory/graph_memory.h"
#include "shim/device/stream/stream.h"

/* The struct tags are CUDA's, so that a face can pass arrays of handles on unchanged. */
typedef struct CUgraph_st *graph_handle;
typedef struct CUgraphNode_st *node_handle;
typedef struct CUgraphExec_st *exec_handle;
typedef struct CUuserObject_st *user_object_handle;

/* Numbered as in CUDA. */
enum node_kind {
    NODE_KERNEL,
    NODE_COPY,
    NODE_FILL,
    NODE_HOST,
    NODE_CHILD,
    NODE_EMPTY,
    NODE_WAIT_EVENT,
    NODE_RECORD_EVENT,
    NODE_ALLOCATE = 10,
    NODE_FREE,
    NODE_MEMORY_OPERATIONS,
    NODE_CONDITIONAL,
    /* Ours: a library routine, which the program sees as a kernel with no function. */
    NODE_ROUTINE = 20,
};

#define NODE_BIT(kind) (1u << (kind))

/* Laid out as in CUDA. Edge data only lets a node start early, so running nodes in order honours
 * all of it. Arrays of it are passed as `void *`, and NULL stands for zeros. */
struct __attribute__((may_alias)) edge_data {
    uint8_t from_port, to_port, type, reserved[5];
};

struct dependencies {
    const node_handle *nodes;
    const void *edge_data;
    size_t count;
};

enum status graph_create(graph_handle *handle, unsigned flags);
enum status graph_destroy(graph_handle handle);
enum status graph_clone(graph_handle *clone, graph_handle original);
enum status graph_find_in_clone(node_handle *found, node_handle original, graph_handle clone);
enum status graph_write_dot(graph_handle handle, const char *path, unsigned flags);

/* Lists. With no array, `count` is set to the length. Otherwise it holds the capacity and is set
 * to how many were stored, and the rest of the array is cleared. */
enum status graph_list_nodes(graph_handle handle, node_handle *nodes, size_t *count);
enum status graph_list_roots(graph_handle handle, node_handle *nodes, size_t *count);
enum status graph_list_edges(graph_handle handle, node_handle *from, node_handle *to,
                             void *edge_data, size_t *count);
enum status node_list_dependencies(node_handle handle, node_handle *nodes, void *edge_data,
                                   size_t *count);
enum status node_list_dependents(node_handle handle, node_handle *nodes, void *edge_data,
                                 size_t *count);

/* Both change nothing if they fail. */
enum status graph_add_edges(graph_handle handle, const node_handle *from, const node_handle *to,
                            const void *edge_data, size_t count);
enum status graph_remove_edges(graph_handle handle, const node_handle *from, const node_handle *to,
                               const void *edge_data, size_t count);

/* Nodes. CUDA has three calls for each kind of node: to add one, to change one, and to change one
 * in an executable graph. Each put_ function serves all three, and is told which by its
 * destination. */

struct node_destination {
    enum { TO_NEW_NODE, TO_NODE, TO_EXEC_NODE } kind;
    node_handle *added;
    graph_handle graph;
    struct dependencies after;
    node_handle node;
    exec_handle exec;
};

static inline struct node_destination to_new_node(node_handle *added, graph_handle graph,
                                                  const node_handle *after, const void *edge_data,
                                                  size_t count)
{
    return (struct node_destination){TO_NEW_NODE, added, graph, .after = {after, edge_data, count}};
}

static inline struct node_destination to_node(node_handle node)
{
    return (struct node_destination){TO_NODE, .node = node};
}

static inline struct node_destination to_exec_node(exec_handle exec, node_handle node)
{
    return (struct node_destination){TO_EXEC_NODE, .node = node, .exec = exec};
}

/* A private stream that keeps its one command for a node. A face describes a node by making the
 * ordinary stream call on it, so that the same code checks and translates both. */
struct node_builder {
    struct command_sink sink;
    void *stream; /* the handle to make the call on */
    struct node_action *action;
};

enum status node_builder_open(struct node_builder *builder, const struct context *context);
void node_builder_close(const struct node_builder *builder);
#define SCOPED_NODE_BUILDER __attribute__((cleanup(node_builder_close))) struct node_builder

/* Keeps a face's parameters for node_recall(), where they cannot be rebuilt from the command. */
void node_builder_remember(struct node_builder *builder, const void *parameters, size_t size);

/* Laid out as in CUDA. */
struct __attribute__((may_alias)) fill_parameters {
    void *start;
    size_t pitch;
    unsigned value, element_bytes;
    size_t width, height; /* in elements */
};

enum conditional_kind { CONDITIONAL_IF, CONDITIONAL_WHILE, CONDITIONAL_SWITCH };

/* Laid out as in CUDA. */
struct __attribute__((may_alias)) conditional_parameters {
    uint64_t condition;
    enum conditional_kind kind;
    unsigned body_count;
    graph_handle *bodies;
};

enum status put_built_node(struct node_destination to, struct node_builder *builder);
enum status put_empty(struct node_destination to);
enum status put_fill(struct node_destination to, struct node_builder *builder,
                     const struct fill_parameters *fill);
enum status put_host_function(struct node_destination to, void (*function)(void *data), void *data);
enum status put_event(struct node_destination to, enum node_kind kind, const void *event);
enum status put_child(struct node_destination to, graph_handle child, bool move);
/* Fills in `start`. */
enum status put_allocation(struct node_destination to, struct allocation_parameters *parameters);
enum status put_free(struct node_destination to, void *start);
/* Fills in `bodies`, an array that the node owns. */
enum status put_conditional(struct node_destination to, struct conditional_parameters *parameters);

enum status node_destroy(node_handle handle);

/* The numbers by which graph_write_dot() names graphs and nodes. A node's number is unique in its
 * graph. */
enum status graph_get_id(graph_handle handle, unsigned *id);
enum status node_get_id(node_handle handle, unsigned *id);

enum status node_get_graph(node_handle handle, graph_handle *graph);
enum status node_get_kind(node_handle handle, enum node_kind *kind);
/* The handle of the context that the node runs in, or NULL. */
void *node_context(node_handle handle);

/* These read a node's parameters, and fail for a node of another kind. What the results point at
 * belongs to the node. */
enum status node_get_command(node_handle handle, enum node_kind kind,
                             const struct command **command);
enum status node_get_arguments(node_handle handle, void ***arguments);
enum status node_get_fill(node_handle handle, struct fill_parameters *fill);
enum status node_get_event(node_handle handle, enum node_kind kind, void *event);
enum status node_get_child(node_handle handle, graph_handle *child);
enum status node_get_freed(node_handle handle, void *start);
enum status node_get_conditional(node_handle handle, struct conditional_parameters *parameters);
enum status node_get_allocation(node_handle handle, struct allocation_parameters *parameters);

/* Gives back what node_builder_remember() kept. Returns false unless that has this size. */
bool node_recall(node_handle handle, void *parameters, size_t size);

/* `attribute` and `value` are those of a launch attribute, which are the same in both APIs. */
enum status node_get_attribute(node_handle handle, int attribute, void *value);
enum status node_set_attribute(node_handle handle, int attribute, const void *value);
enum status node_copy_attributes(node_handle to, node_handle from);

/* Creates a value for a conditional node to test. */
enum status condition_create(uint64_t *handle, graph_handle graph, unsigned initial,
                             unsigned flags);
/* Sets the value, for a kernel. Returns false if the handle is bad. */
bool condition_set(uint64_t handle, unsigned value);

/* Executable graphs. These are thread-safe. */

/* Numbered as in CUDA. */
enum instantiation_flags {
    EXEC_FREE_ON_LAUNCH = 1,
    EXEC_UPLOAD = 2,
    EXEC_DEVICE_LAUNCH = 4,
    EXEC_NODE_PRIORITIES = 8,
    EXEC_ALL_FLAGS = 15,
};

/* Both structs are laid out as in CUDA. */
struct __attribute__((may_alias)) instantiation {
    uint64_t flags;
    void *upload_stream;
    node_handle culprit;
    enum {
        INSTANTIATED,
        INSTANTIATION_FAILED,
        INSTANTIATION_INVALID_STRUCTURE,
        INSTANTIATION_UNSUPPORTED_NODE,
        INSTANTIATION_SEVERAL_DEVICES,
        INSTANTIATION_UNUSED_CONDITION,
    } result;
};

struct __attribute__((may_alias)) update_report {
    enum update_result {
        UPDATED,
        UPDATE_FAILED,
        UPDATE_TOPOLOGY_CHANGED,
        UPDATE_KIND_CHANGED,
        UPDATE_PARAMETERS_CHANGED = 5,
        UPDATE_NOT_SUPPORTED,
        UPDATE_FUNCTION_CHANGED,
        UPDATE_ATTRIBUTES_CHANGED,
    } result;
    node_handle culprit, culprit_dependency;
};

/* The face does the upload, if the flags ask for one. */
enum status exec_instantiate(exec_handle *handle, graph_handle graph, struct instantiation *how);
/* exec_instantiate() for a caller that wants no report. */
enum status exec_create(exec_handle *handle, graph_handle graph, uint64_t flags);
enum status exec_destroy(exec_handle handle);
enum status exec_get_id(exec_handle handle, unsigned *id);
enum status exec_get_flags(exec_handle handle, uint64_t *flags);
enum status exec_upload(exec_handle handle, struct stream *stream);
enum status exec_launch(exec_handle handle, struct stream *stream);
enum status exec_update(exec_handle handle, graph_handle graph, struct update_report *report);
enum status exec_get_enabled(exec_handle handle, node_handle node, unsigned *enabled);
enum status exec_set_enabled(exec_handle handle, node_handle node, bool enabled);

/* User objects: the program's resources, which live as long as the graphs that use them. */

enum status user_object_create(user_object_handle *handle, void *data, void (*destroy)(void *data),
                               unsigned references, unsigned flags);
enum status user_object_retain(user_object_handle handle, unsigned count);
enum status user_object_release(user_object_handle handle, unsigned count);
enum status graph_retain_user_object(graph_handle graph, user_object_handle handle, unsigned count,
                                     unsigned flags);
enum status graph_release_user_object(graph_handle graph, user_object_handle handle,
                                      unsigned count);
