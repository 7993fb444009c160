#include "runtime/trace_heap.h"

static strata_error *list_snapshots(const struct trace *trace, const struct heap_census *census,
                                    struct idmap *pids, struct heap *heap)
{
    for (size_t i = 0; i < census->snapshots.count; i++) {
        const struct heap_window *window =
            &census->tracker.windows.items[census->snapshots.items[i]];
        TRY(vec_push(&heap->snapshots,
                     (struct heap_snapshot){trace_ms(trace, window->start_ticks), window->pid,
                                            window->is_javascript ? "JavaScript" : ".NET",
                                            window->object_count}));
        TRY(idmap_put(pids, window->pid, 0, 0));
    }
    for (size_t i = 0; i < census->processes.list.count; i++) {
        uint32_t index;
        if (idmap_get(pids, census->processes.list.items[i].pid, 0) != NO_INDEX)
            TRY(processes_add(&heap->processes, census->processes.list.items[i], &index));
    }
    return NULL;
}

strata_error *trace_heap(struct strata_file *file, const struct heap_request *request,
                         struct heap *ret)
{
    const struct heap_census *census;
    TRY(trace_heap_census(file, request->work, &census));
    struct idmap pids = {0};
    strata_error *error = list_snapshots(file->trace, census, &pids, ret);
    idmap_free(&pids);
    if (error || request->wants_list)
        return error;
    TRY(heap_pick_snapshot(ret, request, UNKNOWN_ID));
    uint32_t window = census->snapshots.items[ret->snapshot];
    const struct heap_window *place = &census->tracker.windows.items[window];
    return place->is_javascript ? read_js_heap(file->trace, window, place, request->work, ret)
                                : read_clr_heap(file->trace, window, place, request->work, ret);
}
