#include "formats/clrprofiler/tallies.h"

static size_t cells_per_thread(const struct tallies *tallies)
{
    return 2 * tallies->log->stack_ids.near.count;
}

/* NULL if the thread has none. */
static uint32_t *cells_of(const struct tallies *tallies, uint32_t tid)
{
    uint32_t index = idmap_get(&tallies->cells_by_thread, tid, 0);
    return index == NO_INDEX ? NULL : tallies->cells.items[index];
}

static strata_error *find_cells(struct tallies *tallies, uint32_t tid, uint32_t **ret)
{
    size_t count = cells_per_thread(tallies);
    if ((*ret = cells_of(tallies, tid)) || (tallies->cells.count + 1) * count > MAX_TALLY_CELLS)
        return NULL;
    TRY(vec_reserve(&tallies->cells, 1));
    TRY(allocated(*ret = calloc(count, sizeof **ret)));
    tallies->cells.items[tallies->cells.count++] = *ret;
    return idmap_put(&tallies->cells_by_thread, tid, 0, (uint32_t)tallies->cells.count - 1);
}

strata_error *tallies_add(struct tallies *tallies, const struct clr_record *record,
                          struct tally fresh)
{
    uint32_t *cells = NULL, index;
    if (record->stack_id < cells_per_thread(tallies) / 2)
        TRY(find_cells(tallies, record->tid, &cells));
    uint32_t *cell = cells ? &cells[2 * record->stack_id + fresh.is_allocation] : NULL;
    fresh.cell = NO_INDEX;
    if (cell && !*cell) {
        *cell = 1;
        fresh.cell = (uint32_t)(cell - cells);
        return vec_push(&tallies->list, fresh);
    }
    if (cell && *cell < UINT32_MAX) {
        *cell += (uint32_t)fresh.count;
        return NULL;
    }
    TRY(idmap_intern(&tallies->others[fresh.is_allocation], record->stack, record->tid,
                     (uint32_t)tallies->list.count, &index));
    if (index == tallies->list.count)
        return vec_push(&tallies->list, fresh);
    tallies->list.items[index].count += fresh.count;
    return NULL;
}

/* In two loops, so that many loads are under way at once. */
void tallies_count(struct tallies *tallies, struct clr_activity *activities, size_t count,
                   uint32_t step, const struct idmap *held_threads)
{
    uint32_t *found[CLR_ACTIVITIES_AT_A_TIME], *cells = NULL, none = 0;
    size_t id_limit = cells_per_thread(tallies) / 2;
    for (size_t i = 0; i < count; i++) {
        const struct clr_activity *at = &activities[i];
        if (!i || at->tid != at[-1].tid)
            cells =
                idmap_get(held_threads, at->tid, 0) == NO_INDEX ? cells_of(tallies, at->tid) : NULL;
        found[i] =
            cells && at->stack_id < id_limit ? &cells[2 * at->stack_id + at->is_allocation] : &none;
        __builtin_prefetch(found[i]);
    }
    for (size_t i = 0; i < count; i++) {
        activities[i].is_counted = *found[i] - 1 < UINT32_MAX - 1;
        *found[i] += activities[i].is_counted * step;
    }
}

static void free_counts(struct tallies *tallies)
{
    for (size_t i = 0; i < tallies->cells.count; i++)
        free(tallies->cells.items[i]);
    vec_free(&tallies->cells);
    idmap_free(&tallies->cells_by_thread);
    idmap_free(&tallies->others[0]);
    idmap_free(&tallies->others[1]);
}

static strata_error *sort_by_stack(struct tallies *tallies, vec_u32 *starts, tally_list *sorted)
{
    const tally_list *list = &tallies->list;
    TRY(vec_extend(starts, tallies->log->stacks.count + 1, 0));
    TRY(vec_reserve(sorted, list->count));
    for (size_t i = 0; i < list->count; i++)
        starts->items[list->items[i].stack + 1]++;
    for (size_t i = 1; i < starts->count; i++)
        starts->items[i] += starts->items[i - 1];
    for (; sorted->count < list->count; sorted->count++)
        sorted->items[starts->items[list->items[sorted->count].stack]++] =
            list->items[sorted->count];
    return NULL;
}

strata_error *tallies_finish(struct tallies *tallies)
{
    vec_u32 starts = {0};
    tally_list sorted = {0};
    strata_error *error = sort_by_stack(tallies, &starts, &sorted);
    vec_free(&starts);
    vec_free(&tallies->list);
    tallies->list = sorted;
    for (size_t i = 0; i < sorted.count; i++) {
        struct tally *tally = &sorted.items[i];
        if (tally->cell != NO_INDEX)
            tally->count += cells_of(tallies, tally->tid)[tally->cell] - 1;
    }
    free_counts(tallies);
    return error;
}

void tallies_free(struct tallies *tallies)
{
    free_counts(tallies);
    vec_free(&tallies->list);
}
