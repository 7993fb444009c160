/* Gives DOM nodes that have left their document types of their own, such as "Detached <div>". */
#ifndef STRATA_FORMATS_V8HEAP_DETACHED_H
#define STRATA_FORMATS_V8HEAP_DETACHED_H

#include "model/heap.h"

/* The first three are V8's values. */
enum attachment { ATTACHMENT_UNKNOWN, ATTACHED, DETACHED, NOT_NATIVE };

/* By object, up to the last native one. */
typedef VEC(uint8_t) attachments;

/* V8 knows the state only of nodes that a script has touched. Another native object is attached if
 * an attached one leads to it, and otherwise detached if a detached one does. */
MUST_CHECK strata_error *mark_detached_nodes(struct heap *heap, attachments *states);

#endif
