#include "analysis/spans.h"

#include <math.h>

static struct digest thread_key(const struct span_end *end)
{
    uint32_t parts[] = {end->name, end->pid, end->has_key ? end->key.subkey : end->tid};
    return digest_of(bytes_at(parts, sizeof parts), end->has_key ? end->key.key : 0);
}

static struct digest activity_key(const struct span_end *end)
{
    return digest_of(bytes_at(&end->activity, sizeof end->activity),
                     (uint64_t)end->name << 32 | end->pid);
}

/* Each key has a chain of Starts, latest first. A Start is in two chains, so those that stopped
 * are taken out only when they are met. */
static strata_error *latest_open(struct span_log *log, struct digest key, bool is_activity,
                                 uint32_t *ret)
{
    uint32_t first = idmap_get(&log->latest_open, key.key, key.subkey);
    for (*ret = first; *ret != NO_INDEX && !isnan(log->spans.items[*ret].duration_ms);) {
        const struct span *span = &log->spans.items[*ret];
        *ret = is_activity ? span->earlier_in_activity : span->earlier_on_thread;
    }
    if (*ret == first)
        return NULL;
    idmap_remove(&log->latest_open, key.key, key.subkey);
    return *ret == NO_INDEX ? NULL : idmap_put(&log->latest_open, key.key, key.subkey, *ret);
}

static strata_error *link_start(struct span_log *log, struct digest key, bool is_activity,
                                uint32_t *earlier)
{
    TRY(latest_open(log, key, is_activity, earlier));
    return idmap_put(&log->latest_open, key.key, key.subkey, (uint32_t)log->spans.count);
}

strata_error *span_start(struct span_log *log, const struct span_end *start)
{
    if (log->spans.count >= NO_INDEX)
        return error_limit("there are more than 4 billion spans");
    struct span span = {start->name, start->pid,     start->tid, NO_INDEX,
                        NO_INDEX,    start->time_ms, NAN,        start->activity};
    uint32_t twin = NO_INDEX;
    if (start->may_repeat)
        TRY(latest_open(log, thread_key(start), false, &twin));
    if (twin != NO_INDEX)
        return NULL;
    TRY(vec_reserve(&log->spans, 1));
    TRY(link_start(log, thread_key(start), false, &span.earlier_on_thread));
    if (!start->has_key && !guid_is_zero(&start->activity))
        TRY(link_start(log, activity_key(start), true, &span.earlier_in_activity));
    return vec_push(&log->spans, span);
}

static strata_error *find_start(struct span_log *log, const struct span_end *stop, uint32_t *ret)
{
    uint32_t on_thread;
    TRY(latest_open(log, thread_key(stop), false, &on_thread));
    *ret = on_thread;
    const struct guid *its = on_thread == NO_INDEX ? NULL : &log->spans.items[on_thread].activity;
    if (stop->has_key || guid_is_zero(&stop->activity) || (its && guid_equal(its, &stop->activity)))
        return NULL;
    TRY(latest_open(log, activity_key(stop), true, ret));
    if (*ret == NO_INDEX && its && guid_is_zero(its))
        *ret = on_thread;
    return NULL;
}

strata_error *span_stop(struct span_log *log, const struct span_end *stop)
{
    uint32_t index;
    TRY(find_start(log, stop, &index));
    if (index == NO_INDEX) {
        log->lone_stops++;
        return NULL;
    }
    struct span *span = &log->spans.items[index];
    span->duration_ms = stop->time_ms - span->start_ms;
    /* So that the map holds only what is open. */
    return latest_open(log, activity_key(stop), true, &index);
}

void span_log_free(struct span_log *log)
{
    strset_free(&log->names);
    vec_free(&log->spans);
    idmap_free(&log->latest_open);
}

static int shortest_first(const void *left, const void *right)
{
    return COMPARE(*(const double *)left, *(const double *)right);
}

struct span_figures span_figures(double *durations, size_t count)
{
    struct span_figures figures = {.median_ms = NAN, .p95_ms = NAN, .max_ms = NAN};
    for (size_t i = 0; i < count; i++) {
        if (!isnan(durations[i])) {
            figures.total_ms += durations[i];
            durations[figures.count++] = durations[i];
        }
    }
    size_t finished = figures.count;
    figures.unfinished = count - finished;
    if (!finished)
        return figures;
    qsort(durations, finished, sizeof *durations, shortest_first);
    figures.median_ms = (durations[(finished - 1) / 2] + durations[finished / 2]) / 2;
    figures.p95_ms = durations[(finished * 95 + 99) / 100 - 1];
    figures.max_ms = durations[finished - 1];
    return figures;
}

typedef VEC(double) vec_double;

/* Lays the durations out name by name; `ends` then says where each name's run ends. */
static strata_error *group_by_name(const struct span_log *log, vec_double *durations, vec_u64 *ends)
{
    TRY(vec_extend(durations, log->spans.count + 1, 0));
    TRY(vec_extend(ends, strset_count(&log->names) + 1, 0));
    for (size_t i = 0; i < log->spans.count; i++)
        ends->items[log->spans.items[i].name + 1]++;
    for (size_t i = 1; i < ends->count; i++)
        ends->items[i] += ends->items[i - 1];
    for (size_t i = 0; i < log->spans.count; i++)
        durations->items[ends->items[log->spans.items[i].name]++] = log->spans.items[i].duration_ms;
    return NULL;
}

strata_error *span_summary_table(const struct span_log *log, struct table *ret)
{
    static const struct column columns[] = {
        {"name", UNIT_NONE, COLUMN_WIDE}, {"count", UNIT_COUNT}, {"total_ms", UNIT_MS},
        {"median_ms", UNIT_MS},           {"p95_ms", UNIT_MS},   {"max_ms", UNIT_MS},
        {"unfinished", UNIT_COUNT},
    };
    table_add_columns(ret, columns, COUNT_OF(columns));
    vec_double durations = {0};
    vec_u64 ends = {0};
    strata_error *error = group_by_name(log, &durations, &ends);
    for (uint32_t name = 0; !error && name < strset_count(&log->names); name++) {
        size_t first = name ? ends.items[name - 1] : 0;
        if (first == ends.items[name])
            continue;
        struct span_figures figures =
            span_figures(durations.items + first, ends.items[name] - first);
        table_text(ret, strset_text(&log->names, name));
        table_uint(ret, figures.count);
        table_real(ret, figures.count ? figures.total_ms : NAN);
        table_real(ret, figures.median_ms);
        table_real(ret, figures.p95_ms);
        table_real(ret, figures.max_ms);
        table_uint(ret, figures.unfinished);
    }
    vec_free(&durations);
    vec_free(&ends);
    TRY(error);
    TRY(table_status(ret));
    return table_sort(ret, table_find_column(ret, "total_ms"), true);
}
