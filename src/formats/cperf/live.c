#include "formats/cperf/live.h"

bool cperf_knows_live(const struct cperf_log *log)
{
    return log->has_kind[CPERF_SURVIVORS] ||
           (log->has_kind[CPERF_ALLOCATIONS] && !log->has_kind[CPERF_GC_START] &&
            !log->is_from_earlier_writer);
}

static strata_error *mark_changed(struct live_types *live, uint32_t type)
{
    if (live->amounts.items[type].is_changed)
        return NULL;
    live->amounts.items[type].is_changed = true;
    return vec_push(&live->changed, type);
}

static strata_error *add_amount(struct live_types *live, const struct cperf_amount *added)
{
    uint32_t type = idtable_get(&live->classes, added->class);
    if (type == NO_INDEX) {
        char label[CPERF_LABEL_SIZE];
        TRY(strset_intern(&live->names, bytes_of(cperf_class_name(live->log, added->class, label)),
                          &type));
        TRY(idtable_add(&live->classes, added->class, type));
        TRY(vec_extend(&live->amounts, type + 1, 0));
    }
    struct live_amount *amount = &live->amounts.items[type];
    amount->objects += added->objects;
    amount->bytes += added->bytes;
    if ((amount->objects | amount->bytes) >> 62)
        return error_limit("the allocations add up to more than 2^62");
    if (!amount->is_present)
        TRY(vec_push(&live->present, type));
    amount->is_present = true;
    return mark_changed(live, type);
}

strata_error *live_take(struct live_types *live, const struct cperf_record *record)
{
    while (live->changed.count)
        live->amounts.items[live->changed.items[--live->changed.count]].is_changed = false;
    if (record->kind == CPERF_SURVIVORS) {
        while (live->present.count) {
            uint32_t type = live->present.items[--live->present.count];
            live->amounts.items[type] = (struct live_amount){0};
            TRY(mark_changed(live, type));
        }
    } else if (record->kind != CPERF_ALLOCATIONS || record->is_paused) {
        return NULL;
    }
    for (size_t i = 0; i < record->amounts.count; i++)
        TRY(add_amount(live, &record->amounts.items[i]));
    return NULL;
}

void live_free(struct live_types *live)
{
    strset_free(&live->names);
    vec_free(&live->amounts);
    vec_free(&live->changed);
    vec_free(&live->present);
    idtable_free(&live->classes);
}
