/* Pinned objects, each listed once, with the stacks that pinned and allocated them. */
#ifndef STRATA_MODEL_PINS_H
#define STRATA_MODEL_PINS_H

#include "model/heap.h"

/* Where something happened. */
struct pin_site {
    uint32_t stack;  /* EMPTY_STACK if unknown */
    uint32_t thread; /* or NO_INDEX */
};

#define UNKNOWN_SITE ((struct pin_site){EMPTY_STACK, NO_INDEX})

struct pinned_object {
    uint64_t address, bytes;
    uint32_t type; /* a string of the list's profile */
    uint32_t pid;
    int generation;
    enum pin_kind kind;
    struct pin_site pinned, allocated;
    double time_ms;            /* of the snapshot, or of the last collection that found it pinned */
    uint32_t collection_count; /* how many did; 0 if it is from a snapshot */
};

/* One of the ways in which a listed object is pinned by a handle. */
struct pin_cause {
    uint32_t object;  /* in `objects` */
    uint64_t handle;  /* or 0 */
    uint64_t address; /* of what the handle points to: for a buffer, its overlapped structure */
};

/* A zeroed list is empty. */
struct pin_list {
    VEC(struct pinned_object) objects;
    VEC(struct pin_cause) causes;
    struct profile profile; /* has the stacks, threads, strings and notes, and no samples */
};

/* Lists the heap's pinned objects. It takes over the heap's stacks, if that has any; otherwise the
 * list's profile is initialised already. */
MUST_CHECK strata_error *pins_from_heap(struct heap *heap, struct pin_list *list);
void pins_free(struct pin_list *list);

/* NULL for PIN_UNKNOWN. */
const char *pin_kind_name(enum pin_kind kind);

#endif
