/* What a V8 snapshot's nodes and edges mean: types as DevTools has them, and which references keep
 * their targets alive. */
#ifndef STRATA_FORMATS_V8HEAP_GRAPH_H
#define STRATA_FORMATS_V8HEAP_GRAPH_H

#include "formats/v8heap/outline.h"
#include "model/heap.h"

/* Damage goes into the heap's notes. */
MUST_CHECK strata_error *v8_graph_read(const struct v8_outline *outline,
                                       const struct heap_request *request, struct heap *heap);

#endif
