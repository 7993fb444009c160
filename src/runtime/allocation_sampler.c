/* alloc and objects from the CLR's three kinds of allocation event. They overlap, so each process
 * uses only the most exact kind that it has:
 *
 * - per-object events, which carry the count and bytes that they stand for;
 * - random samples (.NET 10), one for every 100 KiB on average, weighed by their inverse chance;
 * - ticks, one whenever about 100 kB have been allocated, all charged to the latest object. */
#include <inttypes.h>

#include "base/text.h"
#include "model/providers.h"
#include "runtime/sampling.h"

enum variant { TICK, RANDOM_SAMPLE, PER_OBJECT };
enum { SKIP, FIRST_VARIANT_TAG, TYPES_TAG = FIRST_VARIANT_TAG + MAX_VARIANTS };

struct allocation {
    double bytes, objects;
    struct bytes type_name; /* UTF-16 */
    uint64_t type_id;
};

struct state {
    bool is_counting, is_thinned;
    VEC(uint8_t) best_variants; /* by process */
    struct idmap leaf_by_name, leaf_by_type_id;
    struct buffer name;
    double remainders[MAX_VARIANTS]; /* carried on, so that rounding has no bias */
    bool is_used[MAX_VARIANTS];
};

static int variant_of(const struct schema *schema, bool is_counting)
{
    enum { TICK_ID = 10, OBJECT_HIGH_ID = 20, OBJECT_LOW_ID = 32, RANDOM_ID = 303 };
    enum { FIRST_TICK_WITH_SIZE = 4 };
    if (!schema_is_from(schema, &CLR_PROVIDER))
        return -1;
    if (schema->id == TICK_ID)
        return is_counting && schema->version < FIRST_TICK_WITH_SIZE ? -1 : TICK;
    if (schema->id == OBJECT_HIGH_ID || schema->id == OBJECT_LOW_ID)
        return PER_OBJECT;
    return schema->id == RANDOM_ID ? RANDOM_SAMPLE : -1;
}

static strata_error *start(struct sampling *sampling)
{
    struct state *state = sampling->state;
    state->is_counting = strcmp(sampling->profile->metric.name, "objects") == 0;
    sampling->profile->counter_count = MAX_VARIANTS;
    sampling->stacks.addresses.drops_logging_frames = true;
    return NULL;
}

static unsigned classify(void *context, const struct schema *schema)
{
    enum { BULK_TYPE_ID = 15 };
    const struct state *state = ((struct sampling *)context)->state;
    if (schema->id == BULK_TYPE_ID && schema_is_from(schema, &CLR_PROVIDER))
        return TYPES_TAG;
    return (unsigned)(FIRST_VARIANT_TAG + variant_of(schema, state->is_counting));
}

static void read_tick(struct cursor *in, const struct event *event, struct allocation *ret)
{
    ret->bytes = cursor_u32(in);
    if (event->schema->version < 2)
        return;
    cursor_skip(in, 6);
    ret->bytes = (double)cursor_u64(in);
    cursor_skip(in, event->pointer_size);
    ret->type_name = cursor_utf16z(in);
    if (event->schema->version < 4)
        return;
    cursor_skip(in, 4 + event->pointer_size);
    uint64_t size = cursor_u64(in);
    ret->objects = size ? fmax(ret->bytes / (double)size, 1) : 1;
}

static void read_random_sample(struct cursor *in, const struct event *event, struct allocation *ret)
{
    const double mean_distance = 102400;
    cursor_skip(in, 6 + event->pointer_size);
    ret->type_name = cursor_utf16z(in);
    cursor_skip(in, event->pointer_size);
    double size = (double)cursor_u64(in);
    ret->objects = size ? -1 / expm1(-size / mean_distance) : 0;
    ret->bytes = size * ret->objects;
}

static void read_object(struct cursor *in, const struct event *event, struct allocation *ret)
{
    cursor_skip(in, event->pointer_size);
    ret->type_id = cursor_pointer(in, event->pointer_size);
    ret->objects = cursor_u32(in);
    ret->bytes = (double)cursor_u64(in);
}

static strata_error *leaf_of_name(struct sampling *sampling, struct bytes utf16, uint32_t *ret)
{
    struct state *state = sampling->state;
    struct digest key = digest_of(utf16, 0);
    if ((*ret = idmap_get(&state->leaf_by_name, key.key, key.subkey)) != NO_INDEX)
        return NULL;
    buffer_clear(&state->name);
    buffer_utf16(&state->name, utf16);
    buffer_text(&state->name, utf16.size ? "" : "(unknown type)");
    TRY(buffer_status(&state->name));
    TRY(sampling_leaf(sampling, buffer_contents(&state->name), FRAME_TYPE, ret));
    return idmap_put(&state->leaf_by_name, key.key, key.subkey, *ret);
}

static strata_error *leaf_of_type_id(struct sampling *sampling, uint64_t id, uint32_t pid,
                                     uint32_t *ret)
{
    struct state *state = sampling->state;
    if ((*ret = idmap_get(&state->leaf_by_type_id, id, pid)) != NO_INDEX)
        return NULL;
    buffer_clear(&state->name);
    buffer_printf(&state->name, "TypeID(0x%" PRIx64 ")", id);
    TRY(sampling_leaf(sampling, buffer_contents(&state->name), FRAME_TYPE, ret));
    return idmap_put(&state->leaf_by_type_id, id, pid, *ret);
}

static strata_error *read_types(struct sampling *sampling, const struct event *event)
{
    struct state *state = sampling->state;
    struct frame **frames = &sampling->profile->frames.items;
    struct cursor in = event_cursor(event);
    uint32_t left = cursor_u32(&in);
    for (cursor_skip(&in, 2); left; left--) {
        uint64_t id = cursor_u64(&in);
        cursor_skip(&in, 17);
        struct bytes name = cursor_utf16z(&in);
        cursor_skip(&in, 8 * (uint64_t)cursor_u32(&in));
        if (in.failed)
            break;
        if (!name.size)
            continue;
        uint32_t leaf, earlier = idmap_get(&state->leaf_by_type_id, id, event->pid);
        TRY(leaf_of_name(sampling, name, &leaf));
        /* Another thread may have allocated one before the type was described. */
        if (earlier != NO_INDEX &&
            bytes_start_with(bytes_of(profile_frame_name(sampling->profile, earlier)), "TypeID("))
            (*frames)[earlier].name = (*frames)[leaf].name;
        TRY(idmap_put(&state->leaf_by_type_id, id, event->pid, leaf));
    }
    return NULL;
}

static strata_error *handle(void *context, const struct event *event, unsigned tag)
{
    static void (*const readers[])(struct cursor *, const struct event *, struct allocation *) = {
        [TICK] = read_tick, [RANDOM_SAMPLE] = read_random_sample, [PER_OBJECT] = read_object};
    const double impossible_amount = 1e15;
    struct sampling *sampling = context;
    struct state *state = sampling->state;
    if (tag == TYPES_TAG)
        return read_types(sampling, event);
    enum variant variant = (enum variant)(tag - FIRST_VARIANT_TAG);
    struct cursor in = event_cursor(event);
    struct allocation allocation = {0};
    readers[variant](&in, event, &allocation);
    if (in.failed || allocation.bytes > impossible_amount) {
        sampling->unreadable_events++;
        return NULL;
    }
    struct pending_sample sample;
    TRY(sample_at(sampling, event, &sample));
    TRY(variant == PER_OBJECT
            ? leaf_of_type_id(sampling, allocation.type_id, event->pid, &sample.leaf)
            : leaf_of_name(sampling, allocation.type_name, &sample.leaf));
    double amount =
        (state->is_counting ? allocation.objects : allocation.bytes) + state->remainders[variant];
    sample.weight = llround(amount);
    sample.variant = variant;
    state->remainders[variant] = amount - (double)sample.weight;
    state->is_thinned |= variant == PER_OBJECT && allocation.objects > 1;

    uint32_t process;
    TRY(tracker_process(&sampling->stacks.tracker, event->pid, &process));
    TRY(vec_extend(&state->best_variants, process + 1, TICK));
    state->best_variants.items[process] =
        MAX(state->best_variants.items[process], (uint8_t)variant);
    return sampling_add(sampling, sample);
}

static int64_t best_weight(struct sampling *sampling, const struct sample *sample,
                           const int64_t *variants)
{
    struct state *state = sampling->state;
    uint32_t process = sampling->profile->threads.items[sample->thread].process;
    uint8_t variant =
        process < state->best_variants.count ? state->best_variants.items[process] : TICK;
    state->is_used[variant] = true;
    return variants[variant];
}

static strata_error *refine(struct sampling *sampling)
{
    static const char *const methods[] = {
        [TICK] = "ticks, one for about every 100 kB: totals are close, but small entries are noise",
        [RANDOM_SAMPLE] = "random samples, one per 100 KiB: an entry of 10 MB is good to about 10%",
        [PER_OBJECT] = "a sample of each type's objects: totals by type are close, stacks less so",
    };
    struct state *state = sampling->state;
    sampling_choose(sampling, best_weight);
    state->is_used[PER_OBJECT] &= state->is_thinned;
    for (size_t i = 0; i < MAX_VARIANTS; i++) {
        if (state->is_used[i])
            TRY(notes_add(&sampling->profile->notes, NOTE_ESTIMATED,
                          "Allocations are estimated from %s.", methods[i]));
    }
    return NULL;
}

static void free_state(void *context)
{
    struct state *state = context;
    vec_free(&state->best_variants);
    idmap_free(&state->leaf_by_name);
    idmap_free(&state->leaf_by_type_id);
    buffer_free(&state->name);
}

static bool is_fed_by(const char *metric, const struct schema *schema)
{
    return variant_of(schema, strcmp(metric, "objects") == 0) >= 0;
}

const struct sampler allocation_sampler = {
    .metrics = {"alloc", "objects"},
    .is_fed_by = is_fed_by,
    .state_size = sizeof(struct state),
    .uses_clr_stacks = true,
    .start = start,
    .classify = classify,
    .handle = handle,
    .refine = refine,
    .free_state = free_state,
};
