/* The heap snapshots among a trace's events. */
#ifndef STRATA_RUNTIME_TRACE_HEAP_H
#define STRATA_RUNTIME_TRACE_HEAP_H

#include "model/heap.h"
#include "runtime/heap_windows.h"

/* As a format's `heap` hook. */
MUST_CHECK strata_error *trace_heap(struct strata_file *file, const struct heap_request *request,
                                    struct heap *ret);

/* One for each runtime. `window` is the number of `place` among the trace's windows. */
MUST_CHECK strata_error *read_clr_heap(struct trace *trace, uint32_t window,
                                       const struct heap_window *place, const struct work *work,
                                       struct heap *heap);
MUST_CHECK strata_error *read_js_heap(struct trace *trace, uint32_t window,
                                      const struct heap_window *place, const struct work *work,
                                      struct heap *heap);

#endif
