#include "runtime/kernel_fields.h"

#include "model/providers.h"

/* These layouts have neither arrays nor structs. */
static void drop_value(field_values *values, uint32_t index)
{
    values->items[0].end = (uint32_t)--values->count;
    for (uint32_t i = index; i < values->count; i++) {
        values->items[i] = values->items[i + 1];
        values->items[i].end--;
    }
}

strata_error *complete_kernel_fields(const struct event_catalog *catalog, const struct event *event,
                                     field_values *values, struct buffer *storage)
{
    uint32_t elapsed = values_find(values, bytes_of("ElapsedTimeMSec"));
    if (elapsed != NO_INDEX) {
        struct value *value = &values->items[elapsed];
        /* A page fault gives the time at which it began. */
        bool is_start = schema_is_kernel(event->schema, KERNEL_MEMORY);
        int64_t ticks =
            (int64_t)(is_start ? (uint64_t)event->ticks - value->natural : value->natural);
        value->kind = VALUE_REAL;
        value->real = round((double)ticks * 1e9 / (double)catalog->ticks_per_second) / 1e6;
    }
    uint32_t name = values_find(values, bytes_of("FileName"));
    if (name == NO_INDEX)
        return NULL;
    struct bytes path = values->items[name].bytes;
    if (values->items[name].field->length.kind == EXTENT_FIXED) {
        uint64_t key = values->items[values_find(values, bytes_of("FileKey"))].natural;
        if (!(path = file_name_at(&catalog->file_names, key, event->ticks)).size) {
            drop_value(values, name);
            return NULL;
        }
    }
    buffer_clear(storage);
    write_drive_path(&catalog->file_names, path, storage);
    values->items[name].bytes = buffer_contents(storage);
    return buffer_status(storage);
}
