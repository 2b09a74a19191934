/* Growable arrays. A zeroed array is empty. Growing moves the items. */
#pragma once

#include <stdlib.h>

#include "base/alloc.h"

#define VEC(type)               \
    struct {                    \
        type *items;            \
        size_t count, capacity; \
    }

/* Appends a value, which may be a compound literal, and gives its address. */
#define VEC_PUSH(vec, ...)                                                                       \
    ({                                                                                           \
        __auto_type vec_ = (vec);                                                                \
        __typeof__(*vec_->items) item_ = (__VA_ARGS__);                                          \
        if (vec_->count == vec_->capacity) {                                                     \
            vec_->capacity = vec_->capacity ? 2 * vec_->capacity : 4;                            \
            vec_->items = xreallocarray(vec_->items, vec_->capacity, sizeof(__typeof__(item_))); \
        }                                                                                        \
        vec_->items[vec_->count] = item_;                                                        \
        &vec_->items[vec_->count++];                                                             \
    })

/* Removes an item, which must be present, and moves the last item into its place. The search starts
 * from the end. */
#define VEC_REMOVE(vec, item)                           \
    do {                                                \
        __auto_type vec_ = (vec);                       \
        size_t index_ = --vec_->count;                  \
        while (vec_->items[index_] != (item))           \
            index_--;                                   \
        vec_->items[index_] = vec_->items[vec_->count]; \
    } while (0)

#define VEC_POP(vec) ((vec)->items[--(vec)->count])
#define VEC_LAST(vec) ((vec)->items[(vec)->count - 1])
#define VEC_FREE(vec) (free((vec)->items), *(vec) = (__typeof__(*(vec))){0})

/* `item` points at each element in turn. */
#define VEC_EACH(item, vec) \
    for (__auto_type item = (vec)->items; (item) && (item) < (vec)->items + (vec)->count; (item)++)
