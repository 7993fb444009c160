#include "runtime/address_stacks.h"

#include "base/text.h"

/* The location that stands for CAPPED_STACK_ROOT. */
enum { CAPPED_LOCATION = 0 };
/* Marks on a frame while stacks are rewritten, to save looking it up. */
#define UNNAMED_BIT 0x80000000U
#define LOGGING_BIT 0x40000000U

/* What a location was last found to hold. */
struct finding {
    struct period period; /* empty at first */
    uint32_t site;
};

struct naming {
    struct address_stacks *stacks;
    VEC(struct finding) findings; /* by location */
    VEC(struct code_site) sites;
    vec_u32 frame_of_site;
    vec_u32 stack_lengths;
};

static strata_error *add_location(struct address_stacks *stacks, struct location location,
                                  uint32_t subkey, uint32_t *ret)
{
    *ret = (uint32_t)stacks->locations.count;
    TRY(vec_push(&stacks->locations, location));
    return idmap_put(&stacks->location_ids, location.address, subkey, *ret);
}

static strata_error *translate(struct address_stacks *stacks, struct bytes frames,
                               unsigned frame_size, uint32_t process)
{
    size_t count = frames.size / frame_size;
    bool is_capped = count == stacks->map->tracker->trace->stack_frame_cap;
    if (!stacks->locations.count)
        TRY(vec_push(&stacks->locations, (struct location){0}));
    TRY(vec_extend(&stacks->scratch, count + 1, 0));
    stacks->scratch.count = count + is_capped;
    stacks->scratch.items[0] = CAPPED_LOCATION;
    uint32_t *to = stacks->scratch.items + stacks->scratch.count;
    for (size_t i = 0; i < count; i++) {
        uint64_t address = load_pointer(frames.data + i * frame_size, frame_size);
        bool is_return = i && stacks->tells_leaves_apart;
        uint32_t subkey = process * 2 + is_return;
        if ((*--to = idmap_get(&stacks->location_ids, address, subkey)) == NO_INDEX)
            TRY(add_location(stacks, (struct location){address, process, is_return}, subkey, to));
    }
    return NULL;
}

strata_error *address_stacks_add(struct address_stacks *stacks, struct bytes frames,
                                 unsigned frame_size, struct stack_setting setting, uint32_t *ret)
{
    *ret = EMPTY_STACK;
    if (frames.size < frame_size)
        return NULL;
    struct digest key = digest_of(frames, (uint64_t)setting.process << 32 | setting.era);
    if ((*ret = idmap_get(&stacks->stack_ids, key.key, key.subkey)) != NO_INDEX)
        return NULL;
    TRY(translate(stacks, frames, frame_size, setting.process));
    TRY(profile_add_stack(stacks->profile, EMPTY_STACK, stacks->scratch.items,
                          stacks->scratch.count, ret));
    TRY(vec_push(&stacks->unnamed, (struct unnamed_stack){setting.ticks, *ret}));
    return idmap_put(&stacks->stack_ids, key.key, key.subkey, *ret);
}

static uint32_t *frames_of(const struct profile *profile, uint32_t stack)
{
    return profile->stack_frames.items + profile->stacks.items[stack].first;
}

/* An address gets a site for each thing that it held. */
static strata_error *look_up(struct naming *naming, uint32_t id, int64_t ticks)
{
    const struct code_map *map = naming->stacks->map;
    struct location location = naming->stacks->locations.items[id];
    struct code code = code_map_find(map, location.process, location.address, ticks);
    struct finding *finding = &naming->findings.items[id];
    uint32_t fresh = (uint32_t)naming->sites.count;
    struct finding earlier = *finding;
    *finding = (struct finding){code.period, fresh};
    if (earlier.site != NO_INDEX) {
        const struct code *was = &naming->sites.items[earlier.site].code;
        if (was->image == code.image && was->method == code.method && was->symbol == code.symbol)
            finding->site = earlier.site;
    }
    if (finding->site != fresh)
        return NULL;
    return vec_push(&naming->sites, (struct code_site){location.address, code,
                                                       location.is_return_address, NO_INDEX});
}

/* Replaces each location by its site, counted from 1 so that CAPPED_LOCATION stays as it is. */
static strata_error *find_sites(struct naming *naming, const bool *is_needed)
{
    struct address_stacks *stacks = naming->stacks;
    TRY(vec_push(&naming->findings, (struct finding){{INT64_MIN, INT64_MAX}, NO_INDEX}));
    while (naming->findings.count < stacks->locations.count)
        TRY(vec_push(&naming->findings, (struct finding){{INT64_MAX, INT64_MIN}, NO_INDEX}));
    for (size_t i = 0; i < stacks->unnamed.count; i++) {
        struct unnamed_stack unnamed = stacks->unnamed.items[i];
        if (is_needed && !is_needed[unnamed.stack])
            continue;
        uint32_t *frames = frames_of(stacks->profile, unnamed.stack);
        for (uint32_t k = 0, count = stacks->profile->stacks.items[unnamed.stack].depth; k < count;
             k++) {
            const struct finding *finding = &naming->findings.items[frames[k]];
            if (unnamed.ticks < finding->period.from || unnamed.ticks > finding->period.until)
                TRY(look_up(naming, frames[k], unnamed.ticks));
            frames[k] = finding->site + 1;
        }
    }
    return NULL;
}

static bool is_logging_frame(const struct profile *profile, const struct frame *frame)
{
    static const char *const modules[] = {"clr",        "coreclr",       "mscorwks", "ntdll",
                                          "kernelbase", "advapi32",      "sechost",  "wow64",
                                          "wow64cpu",   "libcoreclr.so", "libc.so.6"};
    for (size_t i = 0; frame->kind == FRAME_NATIVE && i < COUNT_OF(modules); i++) {
        if (text_equal_nocase(strset_bytes(&profile->strings, frame->module), bytes_of(modules[i])))
            return true;
    }
    return frame->kind == FRAME_KERNEL;
}

static uint32_t with_marks(const struct address_stacks *stacks, uint32_t id)
{
    const struct frame *frame = &stacks->profile->frames.items[id];
    return id | (frame->flags & FRAME_UNRESOLVED ? UNNAMED_BIT : 0) |
           (stacks->drops_logging_frames && is_logging_frame(stacks->profile, frame) ? LOGGING_BIT
                                                                                     : 0);
}

/* A run of unnamed frames in one module says no more than one of them. Gives the new length. */
static uint32_t rewrite(const uint32_t *frame_of_site, uint32_t *frames, uint32_t count,
                        bool *has_unnamed)
{
    uint32_t kept = 0, previous = NO_INDEX, all_bits = 0, end = count;
    while (end && frame_of_site[frames[end - 1]] & LOGGING_BIT)
        end--;
    /* Where the runtime acted for itself, its frames are all there is to show. */
    count = end > 1 ? end : count;
    for (uint32_t k = 0; k < count; k++) {
        uint32_t frame = frame_of_site[frames[k]];
        if (!(frame & UNNAMED_BIT) || frame != previous)
            frames[kept++] = frame & ~(UNNAMED_BIT | LOGGING_BIT);
        previous = frame;
        all_bits |= frame;
    }
    *has_unnamed = all_bits & UNNAMED_BIT;
    return kept;
}

static strata_error *replace_sites(struct naming *naming, const bool *is_needed)
{
    struct profile *profile = naming->stacks->profile;
    struct frame_text root = {.function = bytes_of(CAPPED_STACK_ROOT), .kind = FRAME_PSEUDO};
    TRY(vec_extend(&naming->frame_of_site, naming->sites.count + 1, 0));
    uint32_t *frame_of_site = naming->frame_of_site.items;
    TRY(profile_frame(profile, &root, &frame_of_site[CAPPED_LOCATION]));
    for (size_t i = 0; i < naming->sites.count; i++)
        frame_of_site[i + 1] = with_marks(naming->stacks, naming->sites.items[i].frame);

    vec_bool *has_unnamed = &naming->stacks->has_unnamed;
    TRY(vec_extend(has_unnamed, profile->stacks.count, false));
    for (uint32_t id = 0; id < profile->stacks.count; id++)
        TRY(vec_push(&naming->stack_lengths, profile_own_frames(profile, id).count));
    for (size_t i = 0; i < naming->stacks->unnamed.count; i++) {
        uint32_t id = naming->stacks->unnamed.items[i].stack,
                 *length = &naming->stack_lengths.items[id];
        *length = is_needed && !is_needed[id] ? 0
                                              : rewrite(frame_of_site, frames_of(profile, id),
                                                        *length, &has_unnamed->items[id]);
    }
    struct stack *list = profile->stacks.items;
    for (size_t id = EMPTY_STACK + 1; id < profile->stacks.count; id++)
        list[id].depth = list[list[id].parent].depth + naming->stack_lengths.items[id];
    return NULL;
}

strata_error *address_stacks_name(struct address_stacks *stacks, struct strata_file *file,
                                  const struct profile_request *request, const bool *is_needed)
{
    if (!stacks->unnamed.count)
        return NULL;
    idmap_free(&stacks->location_ids);
    idmap_free(&stacks->stack_ids);
    struct naming naming = {.stacks = stacks};
    strata_error *error = find_sites(&naming, is_needed);
    if (!error)
        error = name_sites(file, stacks->map, request, naming.sites.items, naming.sites.count,
                           stacks->profile);
    if (!error)
        error = replace_sites(&naming, is_needed);
    vec_free(&naming.findings);
    vec_free(&naming.frame_of_site);
    vec_free(&naming.sites);
    vec_free(&naming.stack_lengths);
    return error;
}

void address_stacks_free(struct address_stacks *stacks)
{
    vec_free(&stacks->locations);
    vec_free(&stacks->unnamed);
    vec_free(&stacks->scratch);
    vec_free(&stacks->has_unnamed);
    idmap_free(&stacks->location_ids);
    idmap_free(&stacks->stack_ids);
}
