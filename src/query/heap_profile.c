#include "query/heap_profile.h"

#include "query/file_heap.h"

bool is_heap_metric(const char *name)
{
    return strcmp(name, "retained") == 0;
}

strata_error *file_heap_metrics(struct strata_file *file, const struct work *work,
                                metric_names *ret)
{
    const struct heap *list;
    TRY(file_snapshots(file, work, &list));
    return list->snapshots.count ? vec_push(ret, "retained") : NULL;
}

/* All of a heap is on one thread of its process, at one moment. */
static strata_error *start_sample(const struct heap *list, uint32_t number, struct profile *profile,
                                  struct sample *ret)
{
    const struct heap_snapshot *snapshot = &list->snapshots.items[number];
    uint32_t process = NO_INDEX;
    for (size_t i = 0; i < list->processes.list.count && process == NO_INDEX; i++) {
        if (list->processes.list.items[i].pid == snapshot->pid)
            TRY(processes_add(&profile->processes, list->processes.list.items[i], &process));
    }
    profile->has_times = !isnan(snapshot->time_ms);
    *ret = (struct sample){.time_ns = profile->has_times ? ms_to_ns(snapshot->time_ms) : 0};
    return profile_thread(profile, process, UNKNOWN_ID, &ret->thread);
}

strata_error *file_heap_profile(struct strata_file *file, const struct profile_request *request,
                                struct profile *ret)
{
    struct heap_request wanted = request->heap ? *request->heap : (struct heap_request){0};
    wanted.scope = request->scope;
    wanted.work = request->work;
    struct profile_request unbounded = {.scope = WHOLE_SCOPE, .is_timed = request->is_timed};
    TRY(profile_init(ret, metric_find(request->metric), &unbounded));

    struct analysed_heap *analysed;
    const struct heap *list;
    struct sample sample;
    TRY(file_analysed_heap(file, &wanted, HEAP_GRAPH, &ret->notes, &analysed));
    TRY(analysed_heap_group(analysed, request->work));
    TRY(file_snapshots(file, request->work, &list));
    TRY(start_sample(list, analysed->heap.snapshot, ret, &sample));
    return dominator_groups_to_profile(&analysed->groups, &analysed->heap, sample, ret);
}
