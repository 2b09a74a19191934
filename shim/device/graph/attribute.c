/* The launch attributes of kernel nodes. Most are hints, kept for the program to read back. */
#include "shim/device/code/loaded_module.h"
#include "shim/device/graph/internal.h"
#include "shim/device/launch/launch.h"
#include "shim/device/properties.h"

/* Numbered as in CUDA. */
enum {
    ATTRIBUTE_CACHE_WINDOW = 1,
    ATTRIBUTE_COOPERATIVE = 2,
    ATTRIBUTE_CLUSTER = 4,
    ATTRIBUTE_CLUSTER_POLICY = 5,
    ATTRIBUTE_PRIORITY = 8,
    ATTRIBUTE_DOMAIN_MAP = 9,
    ATTRIBUTE_DOMAIN = 10,
    ATTRIBUTE_PREFERRED_CLUSTER = 11,
    ATTRIBUTE_DEVICE_UPDATABLE = 13,
    ATTRIBUTE_CARVEOUT = 14,
    ATTRIBUTE_LINK_SCHEDULING = 16,
};

/* A library's routine stands for the kernel that it is on a GPU, so its node has attributes too. */
static enum status enter_kernel(node_handle handle, struct graph_node **node)
{
    TRY(node_enter(handle, node));
    REQUIRE_VALID((*node)->action.kind == NODE_KERNEL || (*node)->action.kind == NODE_ROUTINE);
    return STATUS_OK;
}

static enum status enter(node_handle handle, int attribute, const void *value,
                         struct graph_node **node)
{
    static const bool known[] = {
        [ATTRIBUTE_CACHE_WINDOW] = true,     [ATTRIBUTE_COOPERATIVE] = true,
        [ATTRIBUTE_CLUSTER] = true,          [ATTRIBUTE_CLUSTER_POLICY] = true,
        [ATTRIBUTE_PRIORITY] = true,         [ATTRIBUTE_DOMAIN_MAP] = true,
        [ATTRIBUTE_DOMAIN] = true,           [ATTRIBUTE_PREFERRED_CLUSTER] = true,
        [ATTRIBUTE_DEVICE_UPDATABLE] = true, [ATTRIBUTE_CARVEOUT] = true,
        [ATTRIBUTE_LINK_SCHEDULING] = true,
    };
    REQUIRE_VALID(value && (size_t)attribute < COUNT_OF(known) && known[attribute]);
    return enter_kernel(handle, node);
}

static struct node_attribute *find(const struct graph_node *node, int id)
{
    VEC_EACH (attribute, &node->attributes)
        if (attribute->id == id)
            return attribute;
    return NULL;
}

static int as_int(const void *value)
{
    int number;
    memcpy(&number, value, sizeof number);
    return number;
}

int node_priority(const struct graph_node *node)
{
    const struct node_attribute *priority = find(node, ATTRIBUTE_PRIORITY);
    return priority ? as_int(priority->value) : 0;
}

/* Laid out as in CUDA. CUDA's rules for device-updatable nodes are enforced, but a kernel that
 * calls the functions that would update one is refused when it is loaded. */
struct device_updatable {
    int is_on;
    node_handle device_handle;
};

bool node_is_device_updatable(const struct graph_node *node)
{
    return find(node, ATTRIBUTE_DEVICE_UPDATABLE);
}

static bool matches_device_updatable(struct graph_node *node, void *key UNUSED)
{
    return node_is_device_updatable(node);
}

bool graph_is_device_updatable(const struct graph *graph)
{
    return graph_search(graph, matches_device_updatable, NULL);
}

static void keep(struct graph_node *node, int id, const void *value, size_t size)
{
    struct node_attribute *kept =
        find(node, id) ?: VEC_PUSH(&node->attributes, (struct node_attribute){.id = id});
    memcpy(kept->value, value, size);
}

/* CUDA returns the device's handle through `value`, although the API declares it constant. */
static enum status set_device_updatable(struct graph_node *node, struct device_updatable *value)
{
    REQUIRE_VALID(value->is_on == 1 || (!value->is_on && !node_is_device_updatable(node)));
    if (value->is_on) {
        value->device_handle = handle_of_node(node);
        keep(node, ATTRIBUTE_DEVICE_UPDATABLE, value, sizeof *value);
    }
    return STATUS_OK;
}

void node_inherit_hints(node_handle handle, const struct stream_hints *hints)
{
    struct graph_node *node;
    if (node_enter(handle, &node) != STATUS_OK)
        return;
    if (hints->priority)
        keep(node, ATTRIBUTE_PRIORITY, &hints->priority, sizeof hints->priority);
    if (hints->cache_window.size)
        keep(node, ATTRIBUTE_CACHE_WINDOW, &hints->cache_window, sizeof hints->cache_window);
    if (hints->domain)
        keep(node, ATTRIBUTE_DOMAIN, &hints->domain, sizeof hints->domain);
    if (hints->has_domain_map)
        keep(node, ATTRIBUTE_DOMAIN_MAP, hints->domain_map, sizeof hints->domain_map);
    if (hints->link_scheduling)
        keep(node, ATTRIBUTE_LINK_SCHEDULING, &hints->link_scheduling, sizeof(int));
}

/* The two attributes that change how a kernel runs. */
struct shape {
    bool cooperative;
    struct extent cluster;
};

static struct shape shape_of(const struct node_action *action)
{
    const struct launch_command *command = &action->command.launch;
    return action->kind == NODE_ROUTINE
               ? (struct shape){0}
               : (struct shape){command->cooperative, command->launch.cluster};
}

enum status node_get_attribute(node_handle handle, int attribute, void *value)
{
    struct graph_node *node;
    TRY(enter(handle, attribute, value, &node));
    const struct node_attribute *kept = find(node, attribute);
    memset(value, 0, ATTRIBUTE_BYTES);
    struct shape shape = shape_of(&node->action);
    if (attribute == ATTRIBUTE_COOPERATIVE)
        memcpy(value, &(int){shape.cooperative}, sizeof(int));
    else if (attribute == ATTRIBUTE_CLUSTER)
        memcpy(value, &shape.cluster, sizeof shape.cluster);
    else if (kept)
        memcpy(value, kept->value, ATTRIBUTE_BYTES);
    else if (attribute == ATTRIBUTE_DOMAIN_MAP)
        ((uint8_t *)value)[1] = default_remote_domain();
    return STATUS_OK;
}

/* Checks the launch again with the new shape. A routine has no grid to check it against. */
static enum status reshape(struct node_action *action, bool cooperative, struct extent cluster)
{
    if (action->kind == NODE_ROUTINE)
        return cooperative || cluster.x ? STATUS_INVALID_VALUE : STATUS_OK;
    struct launch_command *command = &action->command.launch;
    struct launch_request request = {
        .grid = command->launch.grid,
        .block = command->launch.block,
        .cluster = cluster,
        .dynamic_shared_bytes = command->launch.dynamic_shared_bytes,
        .cooperative = cooperative,
        .multiprocessors = command->launch.multiprocessors,
    };
    struct launch launch;
    TRY(launch_check_and_build(action->device, command->kernel, &request, &launch));
    command->launch.cluster = launch.cluster;
    command->cooperative = cooperative;
    return STATUS_OK;
}

enum status kernel_inherit_shape(struct node_action *to, const struct node_action *from)
{
    struct shape shape = shape_of(from);
    bool compiled_in = shape.cluster.x && from->command.launch.kernel->info->required_cluster.x;
    return reshape(to, shape.cooperative, compiled_in ? (struct extent){0} : shape.cluster);
}

enum status node_set_attribute(node_handle handle, int attribute, const void *value)
{
    struct graph_node *node;
    TRY(enter(handle, attribute, value, &node));
    struct shape shape = shape_of(&node->action);
    if (attribute == ATTRIBUTE_COOPERATIVE)
        return reshape(&node->action, as_int(value), shape.cluster);
    if (attribute == ATTRIBUTE_CLUSTER)
        return reshape(&node->action, shape.cooperative, *(const struct extent *)value);
    if (attribute == ATTRIBUTE_DEVICE_UPDATABLE)
        return set_device_updatable(node, (void *)value);
    keep(node, attribute, value, ATTRIBUTE_BYTES);
    return STATUS_OK;
}

void attributes_copy(struct graph_node *to, const struct graph_node *from)
{
    to->attributes.count = 0;
    VEC_EACH (attribute, &from->attributes)
        VEC_PUSH(&to->attributes, *attribute);
}

enum status node_copy_attributes(node_handle to, node_handle from)
{
    struct graph_node *target, *source;
    TRY(enter_kernel(to, &target));
    TRY(enter_kernel(from, &source));
    REQUIRE_VALID(target->action.device == source->action.device);
    REQUIRE_VALID(!node_is_device_updatable(target) && !node_is_device_updatable(source));
    TRY(kernel_inherit_shape(&target->action, &source->action));
    if (target != source)
        attributes_copy(target, source);
    return STATUS_OK;
}
