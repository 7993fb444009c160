/* Gives DOM nodes that have left their document types of their own, such as "Detached <div>". */
#ifndef STRATA_FORMATS_V8HEAP_DETACHED_H
#define STRATA_FORMATS_V8HEAP_DETACHED_H

#include "model/heap.h"

/* A zeroed one is empty. */
struct attachments {
    VEC(uint8_t) states; /* by object, up to the last native one */
    bool has_detached;
    /* A bit for each reference, set if it is hidden or weak, so that no state spreads through it.
     * The caller fills it if `has_detached`. */
    vec_u64 barriers;
};

/* For each native object in turn, once it has its type, with its field "detachedness". */
MUST_CHECK strata_error *attachments_add(struct attachments *attachments, const struct heap *heap,
                                         uint32_t object, uint64_t detachedness);
void attachments_free(struct attachments *attachments);

/* V8 knows the state only of nodes that a script has touched. Another native object is attached if
 * an attached one leads to it, and otherwise detached if a detached one does. */
MUST_CHECK strata_error *mark_detached_nodes(struct heap *heap, struct attachments *attachments);

#endif
