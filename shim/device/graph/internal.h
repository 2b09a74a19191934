/* What the files of this folder share. */
#pragma once

#include "base/list.h"
#include "base/map.h"
#include "base/vec.h"
#include "shim/device/graph/graph.h"
#include "shim/device/stream/stream.h"

#define MEMORY_NODES (NODE_BIT(NODE_ALLOCATE) | NODE_BIT(NODE_FREE))
/* A graph with any of these has state of its own: it has no clones, and one instance at a time. */
#define STATEFUL_NODES (MEMORY_NODES | NODE_BIT(NODE_CONDITIONAL))
#define DATA_NODES \
    (NODE_BIT(NODE_KERNEL) | NODE_BIT(NODE_ROUTINE) | NODE_BIT(NODE_COPY) | NODE_BIT(NODE_FILL))

/* What a node does. It owns all that it points at, or holds a reference. */
struct node_action {
    enum node_kind kind;
    struct device *device;
    void *context;          /* its handle, where there is a command */
    struct command command; /* for the kinds that a stream knows */
    void **arguments;       /* of a kernel: a pointer to each, in the command's parameters */
    void *remembered;
    size_t remembered_size;
    struct graph_allocation *allocation; /* that it allocates or frees */
    VEC(struct graph *) bodies;          /* of a child or conditional node */
    graph_handle *body_handles;          /* those of a conditional node, for the program to read */
    struct condition *condition;         /* one of the enclosing graphs keeps it alive */
    enum conditional_kind conditional_kind;
};

struct edge {
    struct node *from, *to;
    struct edge_data data;
    struct list_link in_before, in_after; /* of `to` and of `from` */
};

/* Each list keeps the order in which its items were added. */
#define EACH_NODE(each, graph) LIST_EACH (each, &(graph)->nodes, struct node, link)
#define EACH_EDGE_TO(each, node) LIST_EACH (each, &(node)->before, struct edge, in_before)
#define EACH_EDGE_FROM(each, node) LIST_EACH (each, &(node)->after, struct edge, in_after)

enum { ATTRIBUTE_BYTES = 64 };

struct node_attribute {
    int id;
    char value[ATTRIBUTE_BYTES];
};

struct node {
    struct graph *graph;
    node_handle handle;        /* NULL until the program is told of it */
    uint64_t serial;           /* rises with each node made, and so along a graph's list */
    unsigned id;               /* unique in its graph */
    uint64_t origin;           /* the serial of the node that this is a copy of, or 0 */
    struct list before, after; /* of edges */
    struct list_link link;
    struct node_action action;
    VEC(struct node_attribute) attributes;
    bool disabled;

    /* Scratch for whichever algorithm is running. */
    size_t scratch;
    struct node *partner;
};

struct user_reference {
    user_object_handle object;
    uint64_t count;
};

struct graph {
    graph_handle handle; /* NULL until the program is told of it */
    unsigned id, next_node_id;
    struct node *parent; /* which owns it, or NULL */
    struct list nodes;
    size_t edge_count, dependent_count; /* the second is of the nodes that are no roots */
    VEC(struct node *) order;           /* to run them in, as of the last `graph_sort` */
    VEC(struct condition *) conditions;
    VEC(struct user_reference) user_objects;
    exec_handle instance;   /* the latest, which may be gone */
    unsigned captures;      /* that are adding to it */
    unsigned captures_into; /* those of them that the program gave it to */
    bool cloned_into_parent;
    bool may_have_memory_nodes; /* here or in a nested graph */

    /* Indexes, which stay empty until they are first needed. */
    struct map edges;           /* by the ids of their ends */
    struct map copies;          /* its nodes and the nested ones, by origin */
    struct map user_references; /* 1 more than each one's index, by object */
};

struct condition {
    _Atomic size_t references;
    void *handle;
    unsigned graph_id; /* of the one that it was made for */
    _Atomic unsigned value;
    unsigned initial;
    bool reset_on_launch;
    bool in_use; /* by a node */
};

/* graph.c */

struct graph *graph_new(void);
void graph_free(struct graph *graph);
struct graph *graph_copy(struct graph *original);
enum status graph_enter(graph_handle handle, struct graph **graph);
graph_handle handle_of_graph(struct graph *graph);
struct graph *graph_outermost(struct graph *graph);

/* The first node that `matches`, in a graph or in any nested in it. It may be a plain visitor. */
struct node *graph_search(const struct graph *graph, bool (*matches)(struct node *node, void *key),
                          void *key);
struct node *graph_find_kind(const struct graph *graph, unsigned kinds);
bool graph_has_memory_nodes(const struct graph *graph);
/* The node that was copied from `original`, in a graph or in any nested in it, or NULL. */
struct node *graph_find_copy(struct graph *graph, const struct node *original);

/* Takes the work, and leaves it zeroed. */
struct node *node_new(struct graph *graph, struct node_action *action);
void node_adopt_bodies(struct node *node);
enum status node_enter(node_handle handle, struct node **node);
enum status node_enter_kind(node_handle handle, enum node_kind kind, struct node **node);
node_handle handle_of_node(struct node *node);

/* edge.c */

void edge_link(struct node *from, struct node *to, struct edge_data data);
void edges_cut(struct node *node);
struct edge_data edge_data_at(const void *edge_data, size_t index);
/* That they are distinct nodes of the graph, with edge data that suits them. */
enum status dependencies_check(const struct graph *graph, struct dependencies dependencies);
/* Gives NULL, or a node that a cycle keeps from running. Nested graphs are sorted too. */
struct node *graph_sort(struct graph *graph);

/* action.c */

enum status action_of_command(struct node_action *action, const struct context *context,
                              const struct command *command);
struct node_action action_copy(const struct node_action *original);
void action_free(struct node_action *action);
/* The work is of the node's kind. Leaves the node's old work in its place. */
enum status node_exchange_action(struct node *node, struct node_action *action);
/* Takes the work whatever the result. */
enum status put_action(struct node_destination to, struct node_action *action);

/* attribute.c */

void attributes_copy(struct node *to, const struct node *from);
/* Whether the launch is cooperative, and its clusters. */
enum status kernel_inherit_shape(struct node_action *to, const struct node_action *from);
int node_priority(const struct node *node);
/* A captured kernel starts out with its stream's attributes. */
void node_inherit_hints(node_handle handle, const struct stream_hints *hints);
bool node_is_device_updatable(const struct node *node);
bool graph_is_device_updatable(const struct graph *graph);

/* condition.c */

void conditions_copy(struct graph *to, const struct graph *from);
void conditions_release(struct graph *graph);

/* user_object.c */

/* Whether it or a nested graph holds any. */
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

/* An executable graph is a private copy, whose nodes are found by their origins. */
struct exec {
    pthread_mutex_t lock; /* held through a launch */
    struct graph *graph;
    uint64_t flags;
    bool stateful;
    bool has_user_objects;
    struct fence last_launch;              /* which the next must follow, in whatever stream */
    struct vector_clock after_last_launch; /* the same, under --check=stream */
};

enum status exec_enter(exec_handle handle, struct exec **exec);
/* Queued commands own all that they need, but for conditions and user objects. */
void exec_wait_until_unused(const struct exec *exec);
enum status exec_put_action(exec_handle handle, node_handle original, struct node_action *action);
