/* Decodes a .gcdump file's graph into a heap, and works out what its root nodes mean. */
#ifndef STRATA_FORMATS_GCDUMP_GRAPH_H
#define STRATA_FORMATS_GCDUMP_GRAPH_H

#include "formats/gcdump/outline.h"

/* Damage goes into the heap's notes. */
MUST_CHECK strata_error *gcdump_graph_read(const struct gcdump_outline *outline,
                                           const struct heap_request *request, struct heap *heap);

#endif
