#include "formats/v8heap/detached.h"

#define PREFIX "Detached "

static strata_error *spread(const struct heap *heap, attachments *states, enum attachment state,
                            vec_u32 *reached)
{
    reached->count = 0;
    for (uint32_t object = 0; object < states->count; object++) {
        if (states->items[object] == state)
            TRY(vec_push(reached, object));
    }
    for (size_t i = 0; i < reached->count; i++) {
        struct reference_range range = heap_references(heap, reached->items[i]);
        for (uint32_t at = range.first; at < range.end; at++) {
            uint32_t target = heap->references.items[at]; /* out of range if it is weak */
            if (target >= states->count || states->items[target] != ATTACHMENT_UNKNOWN)
                continue;
            states->items[target] = state;
            TRY(vec_push(reached, target));
        }
    }
    return NULL;
}

static strata_error *mark(struct heap *heap, attachments *states, vec_u32 *reached,
                          struct buffer *name)
{
    /* Node uses the field for handles that are weak, which is nothing to look into. */
    for (uint32_t object = 0; object < states->count; object++) {
        if (states->items[object] != NOT_NATIVE &&
            bytes_start_with(bytes_of(heap_type_name(heap, object)), "Node / "))
            states->items[object] = NOT_NATIVE;
    }
    TRY(spread(heap, states, ATTACHED, reached));
    TRY(spread(heap, states, DETACHED, reached));
    for (size_t i = 0; i < reached->count; i++) {
        const char *plain = heap_type_name(heap, reached->items[i]);
        buffer_clear(name);
        buffer_printf(name, "%s%s", bytes_start_with(bytes_of(plain), PREFIX) ? "" : PREFIX, plain);
        TRY(buffer_status(name));
        TRY(heap_intern_type(heap, buffer_contents(name), HEAP_OBJECT,
                             &heap->object_types.items[reached->items[i]]));
    }
    return NULL;
}

strata_error *mark_detached_nodes(struct heap *heap, attachments *states)
{
    vec_u32 reached = {0};
    struct buffer name = {0};
    strata_error *error = mark(heap, states, &reached, &name);
    vec_free(&reached);
    buffer_free(&name);
    return error;
}
