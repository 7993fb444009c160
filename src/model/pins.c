#include "model/pins.h"

#include "base/text.h"

struct pin_finder {
    const struct heap *heap;
    struct pin_list *list;
    struct idmap listed;   /* by object: its index in the list */
    struct idmap expanded; /* the objects whose buffers have been added */
};

static strata_error *add_pin(struct pin_finder *finder, struct heap_pin pin, uint32_t target)
{
    const struct heap *heap = finder->heap;
    struct pin_list *list = finder->list;
    uint32_t fresh = (uint32_t)list->objects.count, index;
    TRY(idmap_intern(&finder->listed, pin.object, 0, fresh, &index));
    if (index == fresh) {
        const struct heap_snapshot *snapshot = &heap->snapshots.items[heap->snapshot];
        struct pinned_object object = {
            .address = heap->addresses.items[pin.object],
            .bytes = heap_size(heap, pin.object),
            .pid = snapshot->pid,
            .generation = heap_generation(heap, pin.object),
            .kind = pin.kind,
            .pinned = UNKNOWN_SITE,
            .allocated = UNKNOWN_SITE,
            .time_ms = snapshot->time_ms,
        };
        if (heap->allocation_stacks.count)
            object.allocated.stack = heap->allocation_stacks.items[pin.object];
        TRY(strset_intern(&list->profile.strings, bytes_of(heap_type_name(heap, pin.object)),
                          &object.type));
        TRY(vec_push(&list->objects, object));
    }
    list->objects.items[index].kind = MIN(list->objects.items[index].kind, pin.kind);
    if (pin.kind > PIN_ASYNC_BUFFER)
        return NULL;
    return vec_push(&list->causes,
                    (struct pin_cause){index, pin.handle, heap->addresses.items[target]});
}

static strata_error *is_first_visit(struct pin_finder *finder, uint32_t object, bool *ret)
{
    *ret = idmap_get(&finder->expanded, object, 0) == NO_INDEX;
    return idmap_put(&finder->expanded, object, 0, 0);
}

/* An overlapped structure pins its buffer, or each one in its array of buffers. */
static strata_error *add_buffers(struct pin_finder *finder, struct heap_pin pin)
{
    const struct heap *heap = finder->heap;
    bool is_new;
    TRY(is_first_visit(finder, pin.object, &is_new));
    if (!is_new)
        return NULL;
    struct heap_pin buffer = {.kind = PIN_ASYNC_BUFFER, .handle = pin.handle};
    struct reference_range fields = heap_references(heap, pin.object);
    for (uint32_t field = fields.first; field < fields.end; field++) {
        uint32_t child = heap->references.items[field] & ~WEAK_REFERENCE;
        struct bytes type = bytes_of(heap_type_name(heap, child));
        struct reference_range buffers = {field, field + 1};
        if (bytes_are(type, "System.Object[]")) {
            TRY(is_first_visit(finder, child, &is_new));
            buffers = is_new ? heap_references(heap, child) : (struct reference_range){0};
        } else if (!text_ends_with_nocase(type, "[]") && !bytes_are(type, "System.String")) {
            continue;
        }
        for (uint32_t at = buffers.first; at < buffers.end; at++) {
            buffer.object = heap->references.items[at] & ~WEAK_REFERENCE;
            if (!heap_is_root(heap, buffer.object))
                TRY(add_pin(finder, buffer, pin.object));
        }
    }
    return NULL;
}

static strata_error *find_pins(struct pin_finder *finder)
{
    const struct heap *heap = finder->heap;
    for (size_t i = 0; i < heap->pins.count; i++) {
        struct heap_pin pin = heap->pins.items[i];
        /* Snapshots in traces do not tell the two kinds of handle apart, but only one can pin an
         * object that holds references. */
        if (pin.kind == PIN_HANDLE &&
            strcmp(heap_type_name(heap, pin.object), "System.Threading.OverlappedData") == 0)
            pin.kind = PIN_ASYNC_HANDLE;
        TRY(add_pin(finder, pin, pin.object));
        if (pin.kind == PIN_ASYNC_HANDLE)
            TRY(add_buffers(finder, pin));
    }
    for (uint32_t object = 0; heap->generations.count && object < heap_object_count(heap);
         object++) {
        if (heap_generation(heap, object) == PINNED_OBJECT_GENERATION &&
            !heap_is_root(heap, object))
            TRY(add_pin(finder, (struct heap_pin){object, PIN_PINNED_HEAP, 0}, object));
    }
    return NULL;
}

strata_error *pins_from_heap(struct heap *heap, struct pin_list *list)
{
    struct profile *profile = &list->profile;
    if (heap->allocation_stacks.count) {
        struct profile taken = heap->stacks;
        heap->stacks = *profile;
        *profile = taken;
        profile->metric = heap->stacks.metric;
        profile->is_timed = heap->stacks.is_timed;
        profile->start_ns = heap->stacks.start_ns;
        profile->end_ns = heap->stacks.end_ns;
        profile->samples.count = profile->counts.count = profile->counter_count = 0;
        for (size_t i = 0; i < profile->stacks.count; i++)
            profile->stacks.items[i].last_sample = NO_INDEX;
        idmap_clear(&profile->sample_ids);
    }
    struct pin_finder finder = {heap, list};
    strata_error *error = find_pins(&finder);
    idmap_free(&finder.listed);
    idmap_free(&finder.expanded);
    return error;
}

void pins_free(struct pin_list *list)
{
    vec_free(&list->objects);
    vec_free(&list->causes);
    profile_free(&list->profile);
}

const char *pin_kind_name(enum pin_kind kind)
{
    static const char *const names[PIN_UNKNOWN + 1] = {"handle", "async handle", "async buffer",
                                                       "stack", "pinned heap"};
    return names[kind];
}
