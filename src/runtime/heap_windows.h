/* Where a trace's heap snapshots are.
 *
 * A window is a stretch of one process's events that may hold a snapshot: a garbage collection of
 * the CLR, or a JavaScript heap dump from its start to its end. Every scan of a trace numbers the
 * windows alike, so one scan can choose what the next one reads. */
#ifndef STRATA_RUNTIME_HEAP_WINDOWS_H
#define STRATA_RUNTIME_HEAP_WINDOWS_H

#include "formats/file.h"

extern const struct guid JS_HEAP_PROVIDER;

enum js_heap_event {
    JS_START = 1,
    JS_END,
    JS_NODES,
    JS_ATTRIBUTES,
    JS_EDGES,
    JS_STRINGS,
    JS_NUMBERS,
};

struct heap_window {
    uint32_t pid;
    bool is_javascript;
    bool has_start, has_end; /* the events that mark them */
    int64_t start_ticks;
    uint64_t object_count;
};

/* A zeroed one is ready. */
struct window_tracker {
    VEC(struct heap_window) windows;
    struct idmap latest; /* by process and runtime */
};

/* Add it before the listeners that ask the tracker. */
struct listener window_tracker_listener(struct window_tracker *tracker);
/* Whether an event of that process would be in the window now. Ending it takes it out. */
bool window_is_open(const struct window_tracker *tracker, uint32_t window, uint32_t pid);
/* Whether the scan has passed the window. */
bool window_is_past(const struct window_tracker *tracker, uint32_t window);
void window_tracker_free(struct window_tracker *tracker);

/* PerfView logs this event just before it dumps a heap into a file of its own. */
bool is_snapshot_trigger(const struct schema *schema);

struct heap_census {
    struct window_tracker tracker;
    vec_u32 snapshots;            /* the windows that hold objects */
    VEC(const char *) dump_names; /* for each trigger, the name of its file */
    struct processes processes;   /* all of the trace's, if it has snapshots */
    struct arena arena;
};

/* The file keeps the result. */
MUST_CHECK strata_error *trace_heap_census(struct strata_file *file, const struct work *work,
                                           const struct heap_census **ret);

#endif
