#include "runtime/code_map.h"

#include "base/prefetch.h"
#include "base/text.h"
#include "runtime/kernel_events.h"
#include "runtime/universal_events.h"

enum tag {
    WINDOWS_IMAGE = CLR_CODE_EVENTS,
    PDB_RECORD,
    VOLUME,
    LINUX_MAPPING,
    LINUX_METADATA,
    LINUX_SYMBOL,
    IL_MAP_BEFORE,
    IL_MAP_AFTER,
};

enum sighting { LOADED, UNLOADED, LISTED };

void code_map_init(struct code_map *map, struct process_tracker *tracker)
{
    *map = (struct code_map){.tracker = tracker};
}

void code_map_free(struct code_map *map)
{
    vec_free(&map->images);
    vec_free(&map->methods);
    vec_free(&map->symbols);
    code_ranges_free(&map->image_ranges);
    code_ranges_free(&map->method_ranges);
    code_ranges_free(&map->symbol_ranges);
    code_ranges_free(&map->mapping_symbol_ranges);
    il_maps_free(&map->il_maps);
    vec_free(&map->image_events);
    vec_free(&map->pdb_records);
    vec_free(&map->metadata);
    idmap_free(&map->metadata_ids);
    idmap_free(&map->mapping_ids);
    vec_free(&map->image_of_mapping);
    managed_modules_free(&map->modules);
    vec_free(&map->volumes);
    vec_free(&map->changes);
    buffer_free(&map->scratch);
    arena_free(&map->arena);
}

static strata_error *end_range(struct code_map *map, struct code_range *range, int64_t ticks)
{
    range->until = ticks;
    if (range->process == KERNEL_SPACE)
        return NULL;
    TRY(vec_extend(&map->changes, range->process + 1, 0));
    map->changes.items[range->process]++;
    return NULL;
}

/* `open` is the range that starts at the same address, if any, and `is_same` says that it is this
 * very code. `*is_new` tells the caller to add the item that `range` refers to. */
static strata_error *record_sighting(struct code_map *map, struct code_ranges *ranges,
                                     struct code_range range, struct code_range *open, bool is_same,
                                     enum sighting sighting, int64_t ticks, bool *is_new)
{
    *is_new = !is_same;
    if (is_same)
        return sighting == UNLOADED ? end_range(map, open, ticks) : NULL;
    if (open && sighting == LOADED)
        TRY(end_range(map, open, ticks));
    range.from = sighting == LOADED ? ticks : INT64_MIN;
    range.until = INT64_MAX;
    TRY(code_ranges_add(ranges, range));
    return sighting == UNLOADED ? end_range(map, &vec_last(&ranges->list), ticks) : NULL;
}

static strata_error *place(struct code_map *map, uint32_t pid, uint64_t start, uint64_t size,
                           size_t item, struct code_range *ret)
{
    *ret = (struct code_range){.start = start,
                               .end = start + MIN(size, UINT64_MAX - start),
                               .process = KERNEL_SPACE,
                               .item = (uint32_t)item};
    if (is_kernel_address(map->tracker->trace, start))
        return NULL;
    return tracker_process(map->tracker, pid, &ret->process);
}

static strata_error *name_method(struct code_map *map, struct method *method)
{
    buffer_clear(&map->scratch);
    write_method_name(&map->scratch, method->names);
    TRY(buffer_status(&map->scratch));
    method->name = arena_copy(&map->arena, map->scratch.data, map->scratch.size);
    return allocated(method->name);
}

static int by_place_in_file(const void *left, const void *right)
{
    return COMPARE((*(struct method *const *)left)->names.data,
                   (*(struct method *const *)right)->names.data);
}

strata_error *code_map_name_methods(struct code_map *map, method_list *methods)
{
    enum { AHEAD = 4 };
    if (!methods->count || !map->tracker->trace->keeps_payloads)
        return NULL;
    vec_sort(methods, by_place_in_file);
    struct blob_reading reading = {map->tracker->trace->chunks.items[0].blob};
    for (size_t i = 0; i < methods->count; i++) {
        struct bytes later = methods->items[MIN(i + AHEAD, methods->count - 1)]->names;
        prefetch_bytes(later.data, later.size);
        TRY(name_method(map, methods->items[i]));
        blob_read_to(&reading, (size_t)(methods->items[i]->names.data - reading.blob->bytes.data));
    }
    return NULL;
}

static strata_error *read_method(struct code_map *map, const struct event *event,
                                 enum sighting sighting)
{
    struct method_event seen;
    if (!read_method_event(event, &seen))
        return NULL;
    struct code_range range;
    TRY(place(map, event->pid, seen.start, seen.size, map->methods.count, &range));
    struct code_range *latest = code_ranges_latest(&map->method_ranges, range.process, seen.start);
    const struct method *known = latest ? &map->methods.items[latest->item] : NULL;
    /* A dynamic method's id is used again along with its address, so a load is always new. */
    bool is_alike = latest && sighting != LOADED && latest->end == range.end &&
                    known->method_id == seen.method_id;
    /* A runtime that shuts down logs every method's unloading, and then lists them all. */
    if (is_alike && sighting == LISTED && known->token == seen.token &&
        !(seen.flags & (METHOD_IS_DYNAMIC | METHOD_IS_STUB)))
        latest->until = INT64_MAX;
    struct code_range *open = if_open(latest);
    bool is_same = open && is_alike;
    /* The last mention is in the rundown, where names lie close together. */
    if (is_same)
        map->methods.items[open->item].names = seen.names;
    if (map->wants_il_maps)
        TRY(il_maps_meet_method(&map->il_maps, event->pid, seen.method_id,
                                is_same ? open->item : range.item));
    bool is_new;
    TRY(record_sighting(map, &map->method_ranges, range, open, is_same, sighting, event->ticks,
                        &is_new));
    if (!is_new)
        return NULL;
    struct method method = {seen.method_id, 0, seen.token, seen.flags, NULL, seen.names};
    if (!map->tracker->trace->keeps_payloads)
        TRY(name_method(map, &method));
    TRY(managed_module_index(&map->modules, range.process, seen.module_id, &method.module));
    return vec_push(&map->methods, method);
}

static strata_error *add_image(struct code_map *map, uint32_t pid, struct image image,
                               enum sighting sighting, int64_t ticks)
{
    TRY(allocated(image.path));
    struct code_range range;
    TRY(place(map, pid, image.base, image.size, map->images.count, &range));
    struct code_range *open =
        if_open(code_ranges_latest(&map->image_ranges, range.process, image.base));
    bool is_same =
        open && open->end == range.end &&
        text_equal_nocase(path_last_component(bytes_of(image.path)),
                          path_last_component(bytes_of(map->images.items[open->item].path)));
    TRY(vec_push(&map->image_events,
                 (struct image_event){image.base, ticks, range.process == KERNEL_SPACE ? 0 : pid,
                                      is_same ? open->item : range.item}));
    bool is_new;
    TRY(record_sighting(map, &map->image_ranges, range, open, is_same, sighting, ticks, &is_new));
    return is_new ? vec_push(&map->images, image) : NULL;
}

static strata_error *read_windows_image(struct code_map *map, const struct event *event)
{
    const struct schema *schema = event->schema;
    struct cursor in = event_cursor(event);
    struct image image = {.base = cursor_pointer(&in, event->pointer_size)};
    image.size = cursor_pointer(&in, schema->version ? event->pointer_size : 4);
    uint32_t pid = schema->version ? cursor_u32(&in) : event->pid;
    if (schema->version >= 2)
        cursor_skip(&in, 12 + event->pointer_size + 16);
    struct bytes path = cursor_utf16z(&in);
    if (in.failed)
        return NULL;
    image.path = arena_utf16(&map->arena, path);
    enum sighting sighting = schema->opcode == KERNEL_IMAGE_LOAD ? LOADED
                             : schema->opcode == KERNEL_STOP     ? UNLOADED
                                                                 : LISTED;
    return add_image(map, pid, image, sighting, event->ticks);
}

static strata_error *add_pdb_record(struct code_map *map, const struct event *event)
{
    struct pdb_record record;
    TRY(read_pdb_record(event, &map->arena, &record));
    map->is_merged = true;
    if (is_kernel_address(map->tracker->trace, record.base))
        record.pid = 0;
    return vec_push(&map->pdb_records, record);
}

static strata_error *read_volume(struct code_map *map, const struct event *event)
{
    struct cursor in = event_cursor(event);
    const char *device = arena_utf16(&map->arena, cursor_utf16z(&in));
    const char *drive = arena_utf16(&map->arena, cursor_utf16z(&in));
    if (!device || !drive)
        return error_no_memory();
    struct volume volume = {text_without_suffix(bytes_of(device), "\\"),
                            text_without_suffix(bytes_of(drive), "\\")};
    enum { MAX_VOLUMES = 256 };
    return in.failed || map->volumes.count == MAX_VOLUMES ? NULL : vec_push(&map->volumes, volume);
}

static strata_error *read_linux_mapping(struct code_map *map, const struct event *event)
{
    struct cursor in = event_cursor(event);
    uint64_t id = cursor_varint(&in), start = cursor_varint(&in), end = cursor_varint(&in);
    uint64_t file_offset = cursor_varint(&in);
    struct bytes path = cursor_universal_string(&in);
    if (in.failed || end <= start || !path.size)
        return NULL;
    struct image image = {arena_copy(&map->arena, path.data, path.size), start, end - start};
    image.file_offset = file_offset;
    image.metadata_id = cursor_varint(&in);
    uint32_t fresh = (uint32_t)map->image_of_mapping.count + 1;
    TRY(idmap_intern(&map->mapping_ids, id, 0, fresh, &image.mapping));
    TRY(add_image(map, event->pid, image, LOADED, event->ticks));
    return image.mapping == fresh
               ? vec_push(&map->image_of_mapping, vec_last(&map->image_events).image)
               : NULL;
}

static strata_error *add_linux_metadata(struct code_map *map, const struct event *event)
{
    struct mapping_metadata metadata;
    TRY(read_mapping_metadata(event, &map->arena, &metadata));
    TRY(vec_push(&map->metadata, metadata));
    return idmap_put(&map->metadata_ids, metadata.id, 0, (uint32_t)map->metadata.count - 1);
}

static strata_error *read_linux_symbol(struct code_map *map, const struct event *event)
{
    struct cursor in = event_cursor(event);
    cursor_varint(&in); /* its id */
    uint32_t mapping = idmap_get(&map->mapping_ids, cursor_varint(&in), 0);
    uint64_t start = cursor_varint(&in), end = cursor_varint(&in);
    struct bytes name = cursor_universal_string(&in);
    if (in.failed || end <= start)
        return NULL;
    struct code_range range;
    TRY(place(map, event->pid, start, end - start, map->symbols.count, &range));
    range.from = INT64_MIN;
    range.until = INT64_MAX;
    const struct image *image =
        mapping == NO_INDEX ? NULL : &map->images.items[map->image_of_mapping.items[mapping - 1]];
    bool is_inside = image && start - image->base < image->size;
    /* The kernel and jitted code outlast the mapping that a symbol is listed under; a file's do
     * not. */
    if (!is_inside || !image->metadata_id)
        TRY(code_ranges_add(&map->symbol_ranges, range));
    if (is_inside) {
        range.process = image->mapping;
        TRY(code_ranges_add(&map->mapping_symbol_ranges, range));
    }
    TRY(vec_push(&map->symbols, arena_copy(&map->arena, name.data, name.size)));
    return allocated(vec_last(&map->symbols));
}

static unsigned classify(void *context, const struct schema *schema)
{
    enum { VOLUME_MAPPING = 35 };
    const struct code_map *map = context;
    if (schema_is_kernel(schema, KERNEL_IMAGE) &&
        (schema->opcode == KERNEL_IMAGE_LOAD ||
         (schema->opcode >= KERNEL_STOP && schema->opcode <= KERNEL_LISTED_AT_END)))
        return WINDOWS_IMAGE;
    if (schema_is_from(schema, &VOLUME_MAP_CLASS) && schema->opcode == VOLUME_MAPPING)
        return VOLUME;
    if (is_pdb_record(schema))
        return PDB_RECORD;
    if (map->wants_il_maps && il_map_event_of(schema))
        return il_map_event_of(schema) == IL_MAP_BEFORE_METHOD ? IL_MAP_BEFORE : IL_MAP_AFTER;
    if (is_universal_system(schema, "ProcessMappingMetadata"))
        return LINUX_METADATA;
    if (is_universal_system(schema, "ProcessMapping"))
        return LINUX_MAPPING;
    return is_universal_system(schema, "ProcessSymbol") ? LINUX_SYMBOL : clr_code_event_of(schema);
}

static strata_error *handle(void *context, const struct event *event, unsigned tag)
{
    struct code_map *map = context;
    switch (tag) {
    case CLR_METHOD_LOAD:
        return read_method(map, event, LOADED);
    case CLR_METHOD_UNLOAD:
        return read_method(map, event, UNLOADED);
    case CLR_METHOD_LISTED:
        map->has_rundown = true;
        return read_method(map, event, LISTED);
    case WINDOWS_IMAGE:
        return read_windows_image(map, event);
    case PDB_RECORD:
        return add_pdb_record(map, event);
    case IL_MAP_BEFORE:
        return il_maps_observe(&map->il_maps, event, IL_MAP_BEFORE_METHOD);
    case IL_MAP_AFTER:
        return il_maps_observe(&map->il_maps, event, IL_MAP_AFTER_METHOD);
    case LINUX_METADATA:
        return add_linux_metadata(map, event);
    case VOLUME:
        return read_volume(map, event);
    case LINUX_MAPPING:
        return read_linux_mapping(map, event);
    case LINUX_SYMBOL:
        return read_linux_symbol(map, event);
    default: {
        uint32_t process;
        TRY(tracker_process(map->tracker, event->pid, &process));
        return managed_modules_observe(&map->modules, process, event, (enum clr_code_event)tag);
    }
    }
}

static void expect(void *context, const struct event *event, unsigned tag)
{
    const struct code_map *map = context;
    struct method_event seen;
    if (tag <= CLR_METHOD_LISTED && read_method_event(event, &seen))
        idmap_prefetch(&map->method_ranges.by_start, seen.start,
                       idmap_get(&map->tracker->process_by_pid, event->pid, 0));
}

struct listener code_map_listener(struct code_map *map)
{
    return (struct listener){classify, handle, map, expect};
}

static strata_error *use_drive_letter(struct code_map *map, struct image *image)
{
    struct bytes path = bytes_of(image->path);
    for (size_t i = 0; i < map->volumes.count; i++) {
        struct bytes device = map->volumes.items[i].device;
        if (device.size && path.size > device.size && path.data[device.size] == '\\' &&
            text_equal_nocase(bytes_at(path.data, device.size), device)) {
            image->path =
                arena_printf(&map->arena, "%.*s%s", BYTES_ARGS(map->volumes.items[i].drive),
                             image->path + device.size);
            break;
        }
    }
    return allocated(image->path);
}

strata_error *code_map_finish(struct code_map *map)
{
    code_ranges_sort(&map->image_ranges);
    code_ranges_sort(&map->method_ranges);
    code_ranges_sort(&map->symbol_ranges);
    code_ranges_sort(&map->mapping_symbol_ranges);
    code_map_identify_images(map);
    for (size_t i = 0; i < map->images.count; i++)
        TRY(use_drive_letter(map, &map->images.items[i]));
    return NULL;
}

struct code code_map_find(const struct code_map *map, uint32_t process, uint64_t address,
                          int64_t ticks)
{
    if (is_kernel_address(map->tracker->trace, address))
        process = KERNEL_SPACE;
    struct code code = {.period = {INT64_MIN, INT64_MAX}};
    const struct code_range *range;
    if ((range = code_ranges_find(&map->image_ranges, process, address, ticks, &code.period)))
        code.image = &map->images.items[range->item];
    if ((range = code_ranges_find(&map->method_ranges, process, address, ticks, &code.period))) {
        code.method = &map->methods.items[range->item];
        code.method_start = range->start;
    }
    range = code.image ? code_ranges_find(&map->mapping_symbol_ranges, code.image->mapping, address,
                                          ticks, &code.period)
                       : NULL;
    if (!range)
        range = code_ranges_find(&map->symbol_ranges, process, address, ticks, &code.period);
    if (range)
        code.symbol = map->symbols.items[range->item];
    return code;
}
