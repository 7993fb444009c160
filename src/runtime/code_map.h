/* Which code was at which address, in which process, and when: images, managed methods, and the
 * symbols that a Linux recording carries. Much is known only from listings at the end of a trace,
 * so the map is filled during a scan and asked after code_map_finish(). */
#ifndef STRATA_RUNTIME_CODE_MAP_H
#define STRATA_RUNTIME_CODE_MAP_H

#include "runtime/clr_methods.h"
#include "runtime/code_ranges.h"
#include "runtime/process_tracker.h"

struct image {
    const char *path;
    uint64_t base, size;
};

struct method {
    uint64_t method_id;
    uint32_t module; /* an index in `modules` */
    uint32_t token, flags;
    struct bytes names; /* for write_method_name() */
};

/* The start of NT paths on one volume, and the drive letter that stands for it. */
struct volume {
    const char *device, *drive;
};

struct code_map {
    struct process_tracker *tracker;
    VEC(struct image) images;
    VEC(struct method) methods;
    VEC(const char *) symbols;
    struct code_ranges image_ranges, method_ranges, symbol_ranges;
    struct managed_modules modules;
    VEC(struct volume) volumes;
    vec_u32 changes; /* by process: how often code has left or been replaced so far */
    bool has_rundown;
    struct arena arena;
};

void code_map_init(struct code_map *map, struct process_tracker *tracker);
struct listener code_map_listener(struct code_map *map);
MUST_CHECK strata_error *code_map_finish(struct code_map *map);
void code_map_free(struct code_map *map);

/* While this number stays the same, so does the meaning of the process's addresses. */
static inline uint32_t code_map_era(const struct code_map *map, uint32_t process)
{
    return process < map->changes.count ? map->changes.items[process] : 0;
}

/* Any of them may be NULL. */
struct code {
    const struct image *image;
    const struct method *method;
    uint64_t method_start;
    const char *symbol;
    bool varies; /* another moment could give another answer */
};

struct code code_map_find(const struct code_map *map, uint32_t process, uint64_t address,
                          int64_t ticks);

#endif
