#include "runtime/live_objects.h"

struct surviving_range {
    uint64_t start, size, new_start;
};

static int by_start(const void *left, const void *right)
{
    const struct surviving_range *a = left, *b = right;
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->size, b->size);
}

/* False if the object is dead. The survivors are sorted. */
static bool relocate(const struct live_objects *live, struct live_object *object)
{
    const struct surviving_range *ranges = live->survivors.items;
    size_t low = 0, high = live->survivors.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (ranges[middle].start <= object->address)
            low = middle + 1;
        else
            high = middle;
    }
    if (!low || object->address - ranges[low - 1].start >= ranges[low - 1].size)
        return false;
    object->address += ranges[low - 1].new_start - ranges[low - 1].start;
    return true;
}

static strata_error *file_under(struct live_objects *live, struct live_object object,
                                const generation_ranges *ranges, int otherwise)
{
    int generation = generation_at(ranges, object.address);
    generation = generation == UNKNOWN_GENERATION ? otherwise : generation;
    return vec_push(&live->lists[MIN(generation, OLDEST_GENERATION)], object);
}

/* Large and pinned objects are born old. */
static strata_error *file_new_objects(struct live_objects *live)
{
    live_list *fresh = &live->lists[NEW_OBJECTS];
    generations_sort(&live->ranges_before);
    for (size_t i = 0; i < fresh->count; i++)
        TRY(file_under(live, fresh->items[i], &live->ranges_before,
                       fresh->items[i].is_large ? OLDEST_GENERATION : 0));
    fresh->count = 0;
    return NULL;
}

static strata_error *apply_collection(struct live_objects *live)
{
    live->is_collecting = false;
    TRY(file_new_objects(live));
    vec_sort(&live->survivors, by_start);
    generations_sort(&live->ranges_after);
    live->has_unexplained_collections |= !live->survivors.count && !live->ranges_before.count;

    /* Survivors may be filed under any generation, so all the condemned are taken out first. */
    size_t ends[OLDEST_GENERATION + 1] = {0};
    live->condemned.count = 0;
    for (int generation = (int)live->depth; generation >= 0; generation--) {
        live_list *list = &live->lists[generation];
        TRY(vec_append(&live->condemned, list->items, list->count));
        ends[generation] = live->condemned.count;
        list->count = 0;
    }
    size_t at = 0;
    for (int generation = (int)live->depth; generation >= 0; generation--) {
        for (; at < ends[generation]; at++) {
            if (relocate(live, &live->condemned.items[at]))
                TRY(file_under(live, live->condemned.items[at], &live->ranges_after,
                               generation + 1));
        }
    }
    live->survivors.count = live->ranges_before.count = live->ranges_after.count = 0;
    return NULL;
}

/* A background collection frees old objects and moves nothing. It reports its survivors during one
 * pause, and they are applied before anything else can grow old. */
static void apply_background_survivors(struct live_objects *live)
{
    live_list *old = &live->lists[OLDEST_GENERATION];
    vec_sort(&live->survivors, by_start);
    size_t kept = 0;
    for (size_t i = 0; i < old->count; i++) {
        if (relocate(live, &old->items[i]))
            old->items[kept++] = old->items[i];
    }
    old->count = kept;
    live->survivors.count = 0;
    live->background_has_ranges = true;
}

/* By now its generation ranges have been seen. */
static strata_error *get_background_going(struct live_objects *live)
{
    if (!live->background_is_fresh)
        return NULL;
    live->background_is_fresh = false;
    return file_new_objects(live);
}

strata_error *live_objects_settle(struct live_objects *live)
{
    TRY(get_background_going(live));
    if (live->is_collecting)
        return apply_collection(live);
    if (live->survivors.count)
        apply_background_survivors(live);
    return NULL;
}

static strata_error *start_collection(struct live_objects *live, const struct event *event)
{
    enum { BACKGROUND = 1 };
    struct cursor in = event_cursor(event);
    uint32_t number = cursor_u32(&in);
    uint32_t depth = event->schema->version ? cursor_u32(&in) : OLDEST_GENERATION;
    cursor_u32(&in);
    bool is_background = cursor_u32(&in) == BACKGROUND;
    TRY(live_objects_settle(live));
    if (live->number && number != live->number + 1) {
        for (size_t i = 0; i < COUNT_OF(live->lists); i++)
            live->lists[i].count = 0;
        live->has_unexplained_collections = true;
    }
    live->number = number;
    live->depth = MIN(depth, OLDEST_GENERATION);
    live->ranges_before.count = live->ranges_after.count = 0;
    live->is_collecting = !is_background;
    if (is_background) {
        live->background_number = number;
        live->background_starter = event->tid;
        live->background_is_fresh = true;
        live->background_has_ranges = false;
    }
    return NULL;
}

/* Outside a blocking collection, survivors should be the background collection's. */
static void place_survivors(struct live_objects *live, const struct event *event)
{
    bool has_moved = event->schema->id == CLR_MOVED_RANGES;
    if (live->background_is_fresh && (has_moved || event->tid == live->background_starter)) {
        /* The runtime announced a background collection and then ran a blocking one. */
        live->background_is_fresh = false;
        live->background_number = 0;
    } else if (live->background_number && !has_moved) {
        return;
    } else {
        /* The start was lost, so any generation may have been collected. */
        live->number += live->number != 0;
    }
    live->is_collecting = true;
    live->depth = OLDEST_GENERATION;
}

static strata_error *end_collection(struct live_objects *live, uint32_t number)
{
    TRY(live_objects_settle(live));
    if (number != live->background_number)
        return NULL;
    live->background_number = 0;
    if (!live->background_has_ranges) {
        live->lists[OLDEST_GENERATION].count = 0;
        live->has_unexplained_collections = true;
    }
    return NULL;
}

static strata_error *read_survivors(struct live_objects *live, const struct event *event)
{
    struct cursor in = event_cursor(event);
    for (uint32_t left = read_bulk_header(&in).count; left; left--) {
        struct surviving_range range = {.start = cursor_pointer(&in, event->pointer_size)};
        range.new_start = event->schema->id == CLR_MOVED_RANGES
                              ? cursor_pointer(&in, event->pointer_size)
                              : range.start;
        range.size = cursor_u64(&in);
        if (in.failed)
            break;
        TRY(vec_push(&live->survivors, range));
    }
    return NULL;
}

strata_error *live_objects_observe(struct live_objects *live, const struct event *event)
{
    struct cursor in = event_cursor(event);
    switch (event->schema->id) {
    case CLR_GC_START:
        return start_collection(live, event);
    case CLR_GC_END:
        return end_collection(live, cursor_u32(&in));
    case CLR_GENERATION_RANGE:
        if (!live->is_collecting && !live->background_is_fresh)
            return NULL;
        return read_generation_range(event, live->survivors.count ? &live->ranges_after
                                                                  : &live->ranges_before);
    default:
        if (!live->is_collecting)
            place_survivors(live, event);
        return read_survivors(live, event);
    }
}

strata_error *live_objects_add(struct live_objects *live, struct live_object object)
{
    /* No thread allocates during a blocking collection, so its end was lost. */
    if (live->is_collecting && live->survivors.count)
        TRY(apply_collection(live));
    TRY(get_background_going(live));
    object.serial = ++live->serial & INT32_MAX;
    return vec_push(&live->lists[NEW_OBJECTS], object);
}

void live_objects_visit(const struct live_objects *live, uint32_t generation,
                        void visit(void *context, const struct live_object *object), void *context)
{
    for (int i = (int)generation; i >= -1; i--) {
        const live_list *list = &live->lists[i < 0 ? NEW_OBJECTS : i];
        for (size_t at = 0; at < list->count; at++)
            visit(context, &list->items[at]);
    }
}

void live_objects_free(struct live_objects *live)
{
    for (size_t i = 0; i < COUNT_OF(live->lists); i++)
        vec_free(&live->lists[i]);
    vec_free(&live->condemned);
    vec_free(&live->survivors);
    vec_free(&live->ranges_before);
    vec_free(&live->ranges_after);
}
