/* Copies a log's stacks into a profile as they are first needed. */
#ifndef STRATA_FORMATS_CLRPROFILER_STACKS_H
#define STRATA_FORMATS_CLRPROFILER_STACKS_H

#include "formats/clrprofiler/log.h"

/* Set the first two members and zero the rest. */
struct stack_copier {
    const struct clr_log *log;
    struct profile *profile;
    /* These hold NO_INDEX for what is not copied yet. */
    vec_u32 stacks_by_node, allocations_by_stack, frames_by_function, frames_by_type;
    vec_u32 path;
};

MUST_CHECK strata_error *copy_function(struct stack_copier *copier, uint32_t function,
                                       uint32_t *frame);
/* The frames of a stack of the log. */
MUST_CHECK strata_error *copy_calls(struct stack_copier *copier, uint32_t stack, uint32_t *ret);
/* The same for an allocation's stack, with the type as a last frame. */
MUST_CHECK strata_error *copy_allocation(struct stack_copier *copier, uint32_t stack,
                                         uint32_t *ret);
void stack_copier_free(struct stack_copier *copier);

#endif
