/* The structs of graphs, nodes and edges, and the functions that the files of this folder share.
 * The faces use graph.h. */
#pragma once

#include "base/list.h"
#include "base/map.h"
#include "base/threads/lock.h"
#include "base/vec.h"
#include "shim/device/graph/graph.h"
#include "shim/device/stream/stream.h"

#define MEMORY_NODES (NODE_BIT(NODE_ALLOCATE) | NODE_BIT(NODE_FREE))
/* A graph with any of these nodes has state of its own. It cannot be cloned, and has one executable
 * graph at a time. */
#define STATEFUL_NODES (MEMORY_NODES | NODE_BIT(NODE_CONDITIONAL))
#define DATA_NODES \
    (NODE_BIT(NODE_KERNEL) | NODE_BIT(NODE_ROUTINE) | NODE_BIT(NODE_COPY) | NODE_BIT(NODE_FILL))

/* What a node does when it runs. The action owns all that it points at, or holds a reference to
 * it. */
struct node_action {
    enum node_kind kind;
    struct device *device;
    void *context;          /* the context's handle, if there is a command */
    struct command command; /* its `ops` is NULL for the kinds that are no stream commands */
    void **arguments;       /* of a kernel: a pointer to each, in the command's parameters */
    void *given_parameters; /* a copy of the face's own struct, for the program to read back */
    size_t given_parameters_size;
    struct graph_allocation *allocation; /* what the node allocates or frees */
    VEC(struct graph *) bodies;          /* of a child or conditional node */
    graph_handle *body_handles;        /* the handles of a conditional's bodies, for the program */
    struct graph_condition *condition; /* one of the enclosing graphs keeps it alive */
    enum conditional_kind conditional_kind;
};

struct graph_edge {
    struct graph_node *from, *to;
    struct edge_data data;
    struct list_link in_before, in_after; /* links in the lists of `to` and of `from` */
};

/* Each list keeps the order in which its items were added. */
#define EACH_NODE(each, graph) LIST_EACH (each, &(graph)->nodes, struct graph_node, link)
#define EACH_EDGE_TO(each, node) LIST_EACH (each, &(node)->before, struct graph_edge, in_before)
#define EACH_EDGE_FROM(each, node) LIST_EACH (each, &(node)->after, struct graph_edge, in_after)

enum { ATTRIBUTE_BYTES = 64 };

struct node_attribute {
    int id;
    char value[ATTRIBUTE_BYTES];
};

struct graph_node {
    struct graph *graph;
    node_handle handle;        /* NULL until the program is told of it */
    uint64_t serial;           /* rises with each node created, and so along a graph's list */
    unsigned id;               /* unique in its graph */
    uint64_t origin;           /* the serial of the node that this is a copy of, or 0 */
    struct list before, after; /* the edges to it, and the edges from it */
    struct list_link link;
    struct node_action action;
    VEC(struct node_attribute) attributes;
    bool disabled;

    /* Working space for whichever algorithm is running. */
    size_t scratch;
    struct graph_node *partner; /* the matching node in the graph being copied or updated */
};

struct user_reference {
    user_object_handle object;
    uint64_t count;
};

struct graph {
    graph_handle handle; /* NULL until the program is told of it */
    unsigned id, next_node_id;
    struct graph_node *parent; /* the node that owns this nested graph, or NULL */
    struct list nodes;
    size_t edge_count, dependent_count; /* `dependent_count` counts the nodes that are not roots */
    VEC(struct graph_node *) order;     /* the order of running, as of the last graph_sort() */
    VEC(struct graph_condition *) conditions;
    VEC(struct user_reference) user_objects;
    exec_handle instance;       /* the latest executable graph, which may be gone */
    unsigned captures;          /* how many captures are adding to it */
    unsigned captures_into;     /* how many of those the program began into this graph */
    bool is_child_graph_copy;   /* it was copied into a child-graph node, not moved there */
    bool may_have_memory_nodes; /* here or in a nested graph */

    /* Indexes, which stay empty until they are first needed. */
    struct map edges;           /* by the ids of their ends */
    struct map copies;          /* its nodes and the nested ones, by origin */
    struct map user_references; /* 1 more than the index in `user_objects`, by object */
};

struct graph_condition {
    _Atomic size_t references;
    void *handle;
    unsigned graph_id; /* of the graph that it was created for */
    _Atomic unsigned value;
    unsigned initial;
    bool reset_on_launch;
    bool in_use; /* a conditional node tests it */
};

/* graph.c */

struct graph *graph_new(void);
void graph_free(struct graph *graph);
struct graph *graph_copy(struct graph *original);
enum status graph_enter(graph_handle handle, struct graph **graph);
graph_handle handle_of_graph(struct graph *graph);
struct graph *graph_outermost(struct graph *graph);

/* Returns the first node that `matches`, in a graph or in any graph nested in it. With a `matches`
 * that is never true, it visits every node. */
struct graph_node *graph_search(const struct graph *graph,
                                bool (*matches)(struct graph_node *node, void *key), void *key);
struct graph_node *graph_find_kind(const struct graph *graph, unsigned kinds);
bool graph_has_memory_nodes(const struct graph *graph);
/* The node that was copied from `original`, in a graph or in any nested in it, or NULL. */
struct graph_node *graph_find_copy(struct graph *graph, const struct graph_node *original);

/* Adds a node that takes over the action, which is left zeroed. */
struct graph_node *node_new(struct graph *graph, struct node_action *action);
void node_adopt_bodies(struct graph_node *node);
enum status node_enter(node_handle handle, struct graph_node **node);
enum status node_enter_kind(node_handle handle, enum node_kind kind, struct graph_node **node);
node_handle handle_of_node(struct graph_node *node);

/* edge.c */

void edge_link(struct graph_node *from, struct graph_node *to, struct edge_data data);
void edges_cut(struct graph_node *node);
struct edge_data edge_data_at(const void *edge_data, size_t index);
/* Checks that the dependencies are distinct nodes of the graph, with edge data that suits them. */
enum status dependencies_check(const struct graph *graph, struct dependencies dependencies);
/* Fills in `order`, in nested graphs too. Returns NULL, or a node that a cycle keeps from
 * running. */
struct graph_node *graph_sort(struct graph *graph);

/* action.c */

enum status action_of_command(struct node_action *action, const struct context *context,
                              const struct command *command);
struct node_action action_copy(const struct node_action *original);
void action_free(struct node_action *action);
/* Swaps the node's action with `action`, which is of the same kind. */
enum status node_exchange_action(struct graph_node *node, struct node_action *action);
/* Takes over the action, whether it succeeds or not. */
enum status put_action(struct node_destination to, struct node_action *action);

/* attribute.c */

void attributes_copy(struct graph_node *to, const struct graph_node *from);
/* Copies from one kernel's action to another's whether the launch is cooperative, and its cluster
 * size. */
enum status kernel_inherit_shape(struct node_action *to, const struct node_action *from);
int node_priority(const struct graph_node *node);
/* A captured kernel starts out with its stream's attributes. */
void node_inherit_hints(node_handle handle, const struct stream_hints *hints);
bool node_is_device_updatable(const struct graph_node *node);
bool graph_is_device_updatable(const struct graph *graph);

/* condition.c */

void conditions_copy(struct graph *to, const struct graph *from);
void conditions_release(struct graph *graph);

/* user_object.c */

/* Whether the graph, or a graph nested in it, holds any user object. */
bool graph_has_user_objects(const struct graph *graph);
void user_objects_copy(struct graph *to, const struct graph *from);
void user_objects_release(struct graph *graph);

/* memory_node.c */

enum status action_of_allocation(struct node_action *action,
                                 const struct allocation_parameters *parameters);
enum status action_of_free(struct node_action *action, void *start);
/* Admits a memory node to a graph, if the rules allow it there. */
enum status memory_node_admit(const struct node_action *action, struct graph *graph);

/* exec.c and update.c */

/* An executable graph is a private copy of a graph. Its nodes are found by their `origin`. */
struct graph_exec {
    struct mutex lock; /* held through a launch */
    struct graph *graph;
    uint64_t flags;
    bool stateful;
    bool has_user_objects;
    struct fence last_launch; /* the next launch must follow this, in whatever stream */
    struct vector_clock after_last_launch; /* the same point, for --check=stream */
};

enum status exec_enter(exec_handle handle, struct graph_exec **exec);
/* Waits for the last launch, if it uses conditions, allocations or user objects. Queued commands
 * own everything else that they need. */
void exec_wait_until_unused(const struct graph_exec *exec);
enum status exec_put_action(exec_handle handle, node_handle original, struct node_action *action);
