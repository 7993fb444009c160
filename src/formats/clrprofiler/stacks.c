#include "formats/clrprofiler/stacks.h"

#include "model/log_events.h"

strata_error *copy_function(struct stack_copier *copier, uint32_t function, uint32_t *frame)
{
    const struct clr_log *log = copier->log;
    TRY(vec_extend(&copier->frames_by_function, log->functions.list.count, 0xFF));
    if ((*frame = copier->frames_by_function.items[function]) != NO_INDEX)
        return NULL;
    const struct clr_item *item = &log->functions.list.items[function];
    struct frame_text text = {
        .module = clr_module_name(log, item->module),
        .function = strset_bytes(&log->names, item->name),
        .kind = item->id ? FRAME_MANAGED : FRAME_NATIVE,
        .flags = function && (item->is_defined || !item->id) ? 0 : FRAME_UNRESOLVED,
    };
    if (item->module != NO_INDEX)
        text.module_path = log_module_path(clr_name(log, &log->modules, item->module));
    TRY(profile_frame(copier->profile, &text, frame));
    copier->frames_by_function.items[function] = *frame;
    return NULL;
}

strata_error *copy_calls(struct stack_copier *copier, uint32_t stack, uint32_t *ret)
{
    const struct clr_log *log = copier->log;
    TRY(vec_extend(&copier->stacks_by_node, log->nodes.count, 0xFF));
    uint32_t *copies = copier->stacks_by_node.items, node = log->stacks.items[stack].node;
    copies[0] = EMPTY_STACK;
    for (; copies[node] == NO_INDEX; node = log->nodes.items[node].parent)
        TRY(vec_push(&copier->path, node));
    *ret = copies[node];
    while (copier->path.count) {
        uint32_t frame;
        node = copier->path.items[--copier->path.count];
        TRY(copy_function(copier, log->nodes.items[node].function, &frame));
        TRY(profile_add_stack(copier->profile, *ret, &frame, 1, ret));
        copies[node] = *ret;
    }
    return NULL;
}

strata_error *copy_allocation(struct stack_copier *copier, uint32_t stack, uint32_t *ret)
{
    const struct clr_log *log = copier->log;
    TRY(vec_extend(&copier->allocations_by_stack, log->stacks.count, 0xFF));
    if ((*ret = copier->allocations_by_stack.items[stack]) != NO_INDEX)
        return NULL;
    uint32_t type = log->stacks.items[stack].type;
    TRY(vec_extend(&copier->frames_by_type, log->types.list.count, 0xFF));
    uint32_t *frame = &copier->frames_by_type.items[type];
    if (*frame == NO_INDEX) {
        struct frame_text text = {.function = bytes_of(clr_name(log, &log->types, type)),
                                  .kind = FRAME_TYPE};
        TRY(profile_frame(copier->profile, &text, frame));
    }
    TRY(copy_calls(copier, stack, ret));
    TRY(profile_add_stack(copier->profile, *ret, frame, 1, ret));
    copier->allocations_by_stack.items[stack] = *ret;
    return NULL;
}

void stack_copier_free(struct stack_copier *copier)
{
    vec_free(&copier->stacks_by_node);
    vec_free(&copier->frames_by_function);
    vec_free(&copier->frames_by_type);
    vec_free(&copier->allocations_by_stack);
    vec_free(&copier->path);
}
