#include "formats/v8heap/detached.h"

#define PREFIX "Detached "

/* The first three are V8's values. */
enum attachment { ATTACHMENT_UNKNOWN, ATTACHED, DETACHED, NOT_NATIVE };

strata_error *attachments_add(struct attachments *attachments, const struct heap *heap,
                              uint32_t object, uint64_t detachedness)
{
    /* Node uses the field for handles that are weak, which is nothing to look into. */
    struct bytes name = strset_bytes(&heap->type_names, heap_type_of(heap, object)->name);
    if (bytes_start_with(name, "Node / "))
        return NULL;
    TRY(vec_extend(&attachments->states, (size_t)object + 1, NOT_NATIVE));
    attachments->states.items[object] =
        detachedness <= DETACHED ? (uint8_t)detachedness : ATTACHMENT_UNKNOWN;
    attachments->has_detached |= detachedness == DETACHED;
    return NULL;
}

void attachments_free(struct attachments *attachments)
{
    vec_free(&attachments->states);
    vec_free(&attachments->barriers);
}

static strata_error *spread(const struct heap *heap, struct attachments *attachments,
                            enum attachment state, vec_u32 *reached)
{
    uint8_t *states = attachments->states.items;
    reached->count = 0;
    for (uint32_t object = 0; object < attachments->states.count; object++) {
        if (states[object] == state)
            TRY(vec_push(reached, object));
    }
    for (size_t i = 0; i < reached->count; i++) {
        struct reference_range range = heap_references(heap, reached->items[i]);
        for (uint32_t at = range.first; at < range.end; at++) {
            uint32_t target = heap->references.items[at] & ~WEAK_REFERENCE;
            if (target >= attachments->states.count || states[target] != ATTACHMENT_UNKNOWN ||
                attachments->barriers.items[at / 64] >> at % 64 & 1)
                continue;
            states[target] = state;
            TRY(vec_push(reached, target));
        }
    }
    return NULL;
}

static strata_error *mark(struct heap *heap, struct attachments *attachments, vec_u32 *reached,
                          struct buffer *name)
{
    TRY(spread(heap, attachments, ATTACHED, reached));
    TRY(spread(heap, attachments, DETACHED, reached));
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

strata_error *mark_detached_nodes(struct heap *heap, struct attachments *attachments)
{
    vec_u32 reached = {0};
    struct buffer name = {0};
    strata_error *error =
        attachments->has_detached ? mark(heap, attachments, &reached, &name) : NULL;
    vec_free(&reached);
    buffer_free(&name);
    return error;
}
