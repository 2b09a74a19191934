/* Doubly linked lists whose links are members of the items. A zeroed list is empty. */
#pragma once

#include "base/macros.h"

struct list_link {
    struct list_link *previous, *next;
};

struct list {
    struct list_link *first, *last;
    size_t count;
};

static inline void list_append(struct list *list, struct list_link *link)
{
    *link = (struct list_link){.previous = list->last};
    *(list->last ? &list->last->next : &list->first) = link;
    list->last = link;
    list->count++;
}

static inline void list_remove(struct list *list, struct list_link *link)
{
    *(link->previous ? &link->previous->next : &list->first) = link->next;
    *(link->next ? &link->next->previous : &list->last) = link->previous;
    *link = (struct list_link){0};
    list->count--;
}

/* The link must either be zeroed or never be used with another list. */
static inline bool list_has(const struct list *list, const struct list_link *link)
{
    return link->previous || list->first == link;
}

static inline void *list_item_at(const struct list_link *link, size_t offset)
{
    return link ? (char *)link - offset : NULL;
}

/* The item that has this link as its `member`, or NULL for NULL. */
#define LIST_ITEM(link, type, member) ((type *)list_item_at(link, offsetof(type, member)))

/* Points `item` at each item in turn. The body may remove the current item, but no other. */
#define LIST_EACH(item, list, type, member)                                             \
    for (__typeof__(type) *item = LIST_ITEM((list)->first, type, member), *item##_next; \
         (item) && (item##_next = LIST_ITEM((item)->member.next, type, member), true);  \
         (item) = item##_next)
