/* Compilations from the CLR's JIT events. Each tier of a method counts as one. */
#ifndef STRATA_RUNTIME_CLR_JIT_H
#define STRATA_RUNTIME_CLR_JIT_H

#include "model/jit_log.h"
#include "model/trace.h"

MUST_CHECK strata_error *trace_compilations(struct trace *trace, const struct work *work,
                                            struct jit_log *ret);

#endif
