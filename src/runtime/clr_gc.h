/* Collections from the CLR's GC events: workstation, server and background. */
#ifndef STRATA_RUNTIME_CLR_GC_H
#define STRATA_RUNTIME_CLR_GC_H

#include "model/gc_log.h"
#include "model/trace.h"

MUST_CHECK strata_error *trace_collections(struct trace *trace, const struct work *work,
                                           struct gc_log *ret);

#endif
