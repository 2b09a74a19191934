/* Keeps a function's names in two hash tables, for single names and for numbered ranges such as
 * %r<100>. An inner scope's binding shadows an outer one's. */
#include "engine/ptx/scope.h"

static struct names *table_for(struct scopes *scopes, const struct ptx_binding *binding)
{
    return binding->range ? &scopes->ranges : &scopes->singles;
}

bool scope_bind(struct scopes *scopes, struct ptx_binding *binding)
{
    binding->depth = scopes->depth;
    binding->shadowed = names_get(table_for(scopes, binding), binding->name);
    if (binding->shadowed && binding->shadowed->depth == scopes->depth)
        return false;
    names_set(table_for(scopes, binding), binding->name, binding);
    VEC_PUSH(&scopes->bindings, binding);
    return true;
}

struct ptx_binding *scope_find(const struct scopes *scopes, struct slice name, uint32_t *index)
{
    struct ptx_binding *best = names_get(&scopes->singles, name);
    *index = 0;

    /* A range's own name may end in digits, so try each way of splitting them. */
    uint32_t number = 0;
    for (uint32_t weight = 1; name.length > 1 && weight <= MAX_REGISTER_RANGE; weight *= 10) {
        char digit = name.start[--name.length];
        if (digit < '0' || digit > '9')
            break;
        number += weight * (uint32_t)(digit - '0');
        struct ptx_binding *range = names_get(&scopes->ranges, name);
        while (range && number >= range->range)
            range = range->shadowed;
        if (range && (!best || range->depth > best->depth)) {
            best = range;
            *index = number;
        }
    }
    return best && best->kind == BOUND_SET ? &best->members[*index] : best;
}

void scope_open(struct scopes *scopes)
{
    scopes->depth++;
}

void scope_close(struct scopes *scopes)
{
    while (scopes->bindings.count && VEC_LAST(&scopes->bindings)->depth == scopes->depth) {
        struct ptx_binding *binding = VEC_POP(&scopes->bindings);
        names_set(table_for(scopes, binding), binding->name, binding->shadowed);
    }
    scopes->depth--;
}

void scopes_free(struct scopes *scopes)
{
    names_free(&scopes->singles);
    names_free(&scopes->ranges);
    VEC_FREE(&scopes->bindings);
}
