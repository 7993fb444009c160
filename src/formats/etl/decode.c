/* One buffer becomes a batch of events. Runs on any thread. */
#include "base/prefetch.h"
#include "formats/etl/logfile.h"
#include "formats/etl/record.h"
#include "formats/etl/xpress.h"
#include "model/layout.h"
#include "model/providers.h"

/* Flags of an event header. */
enum { HAS_EXTENDED_ITEMS = 1, IS_ONE_STRING = 4 };

/* What may stand between an event header and its payload. */
struct extended_items {
    struct bytes schema, traits, stack;
    uint8_t frame_size;
    const uint8_t *related_activity;
};

static void read_extended_items(struct cursor *in, struct extended_items *ret)
{
    enum { RELATED_ACTIVITY = 1, STACK_32 = 5, STACK_64 = 6, SCHEMA = 11, TRAITS = 12 };
    enum { MATCH_ID_SIZE = 8 };
    for (bool has_more = true; has_more && !in->failed;) {
        cursor_skip(in, 2);
        uint16_t type = cursor_u16(in);
        has_more = cursor_u16(in) & 1;
        struct bytes data = cursor_bytes(in, cursor_u16(in));
        cursor_align(in, 8);
        if (type == RELATED_ACTIVITY && data.size >= sizeof(struct guid)) {
            ret->related_activity = data.data;
        } else if ((type == STACK_32 || type == STACK_64) && data.size >= MATCH_ID_SIZE) {
            ret->stack = bytes_at(data.data + MATCH_ID_SIZE, data.size - MATCH_ID_SIZE);
            ret->frame_size = type == STACK_32 ? 4 : 8;
        } else if (type == SCHEMA) {
            ret->schema = data;
        } else if (type == TRAITS) {
            ret->traits = data;
        }
    }
}

/* Both items open with their size. A TraceLogging schema then has tags before its name. */
static const char *name_in(struct bytes item, bool has_tags)
{
    struct cursor in = cursor_over(item);
    cursor_skip(&in, 2);
    while (has_tags && cursor_u8(&in) & 0x80) {
    }
    struct bytes name = cursor_cstring(&in);
    return in.failed ? NULL : (const char *)name.data;
}

static struct digest schema_key(const uint8_t *at, enum schema_origin origin,
                                const struct extended_items *items)
{
    if (origin == SCHEMA_KERNEL)
        return (struct digest){(uint64_t)load_u16(at + 6) << 8 | at[0], SCHEMA_KERNEL};
    if (origin == SCHEMA_CLASSIC)
        return digest_of(bytes_at(at + 24, 16), (uint64_t)load_u32(at + 4) << 8 | SCHEMA_CLASSIC);
    if (origin == SCHEMA_WPP) {
        const uint8_t *guid = wpp_message_guid(at);
        return digest_of(bytes_at(guid, guid ? 16 : 0),
                         (uint64_t)load_u16(at + 4) << 8 | SCHEMA_WPP);
    }
    uint64_t salt = items->traits.size ? digest_of(items->traits, 0).key : at[4] & IS_ONE_STRING;
    return digest_of(bytes_at(at + 24, 32),
                     items->schema.size ? digest_of(items->schema, salt).key : salt);
}

/* Relogging tools write the kernel's records with a classic header and the class's GUID. */
static void adopt_kernel_class(struct schema *schema)
{
    for (unsigned group = 0; group <= UINT8_MAX; group++) {
        struct guid guid = kernel_class_guid((uint8_t)group);
        if (schema_is_from(schema, &guid)) {
            schema->origin = SCHEMA_KERNEL;
            schema->task = (uint16_t)group;
        }
    }
}

static struct schema read_schema(const uint8_t *at, enum schema_origin origin,
                                 const struct extended_items *items)
{
    enum { OPCODE_LOAD = 10 };
    static const struct field string[] = {{"Message", FIELD_TEXT16}};
    static const struct layout one_string = LAYOUT(string);
    struct schema schema = {.origin = origin};
    const uint8_t *guid = origin == SCHEMA_WPP ? wpp_message_guid(at) : at + 24;
    if (origin == SCHEMA_KERNEL) {
        schema.version = at[0];
        schema.opcode = at[6];
        schema.task = at[7] == KERNEL_PROCESS && at[6] == OPCODE_LOAD ? KERNEL_IMAGE : at[7];
        schema.guid = kernel_class_guid((uint8_t)schema.task);
        return schema;
    }
    if (guid)
        memcpy(&schema.guid, guid, sizeof schema.guid);
    if (origin == SCHEMA_WPP) {
        schema.id = load_u16(at + 4);
    } else if (origin == SCHEMA_CLASSIC) {
        schema.opcode = at[4];
        schema.level = at[5];
        schema.version = load_u16(at + 6);
        adopt_kernel_class(&schema);
    } else {
        schema.id = load_u16(at + 40);
        schema.version = at[42];
        schema.level = at[44];
        schema.opcode = at[45];
        schema.task = load_u16(at + 46);
        schema.keywords = load_u64(at + 48);
        schema.provider = name_in(items->traits, false);
        schema.name = name_in(items->schema, true);
        schema.description = items->schema;
        schema.description_kind = items->schema.size ? DESCRIPTION_TRACELOGGING : DESCRIPTION_NONE;
        schema.layout = at[4] & IS_ONE_STRING && !items->traits.size ? &one_string : NULL;
    }
    return schema;
}

/* `record` stands after the header; it fails if the extended items do not fit. */
static strata_error *add_event(struct scan_worker *worker, struct batch *batch, const uint8_t *at,
                               const struct record_header *header, struct cursor *record,
                               uint16_t cpu)
{
    struct extended_items items = {.frame_size = 8};
    if (header->origin == SCHEMA_MANIFEST && at[4] & HAS_EXTENDED_ITEMS)
        read_extended_items(record, &items);
    if (record->failed)
        return NULL;
    struct digest key = schema_key(at, header->origin, &items);
    uint32_t schema = worker_find_schema(worker, key);
    if (schema == NO_INDEX) {
        struct schema fresh = read_schema(at, header->origin, &items);
        TRY(worker_add_schema(worker, key, &fresh, &schema));
    }
    struct event *event;
    TRY(batch_add(batch, worker, schema, header->ticks, &event));
    if (!event)
        return NULL;
    event->payload = record->at;
    event->payload_size = (uint32_t)cursor_left(record);
    event->pid = header->pid;
    event->tid = header->tid;
    event->cpu = cpu;
    event->pointer_size = header->pointer_size;
    event->frames = items.stack.data;
    event->frame_size = items.frame_size;
    event->frame_count =
        (uint32_t)(items.frame_size == 4 ? items.stack.size / 4 : items.stack.size / 8);
    event->related_activity = items.related_activity;
    if (header->origin == SCHEMA_MANIFEST && (load_u64(at + 64) | load_u64(at + 72)))
        event->activity = at + 64;
    return NULL;
}

/* Leaves `in` at the first record that cannot be read, or at its end. */
static strata_error *read_records(struct scan_worker *worker, struct batch *batch,
                                  struct cursor *in, int64_t ticks, uint16_t cpu)
{
    for (size_t fetched = 0; cursor_left(in);) {
        cursor_prefetch(in, &fetched);
        const uint8_t *at = in->at;
        struct record_header header;
        if (!read_record_header(bytes_at(at, cursor_left(in)), &header) ||
            header.size > cursor_left(in)) {
            if (cursor_left(in) >= 4 && load_u32(at) == UINT32_MAX) /* unused space */
                cursor_rest(in);
            return NULL;
        }
        ticks = header.ticks = header.has_time ? header.ticks : ticks;
        struct cursor record = {in->start, at + header.header_size, at + header.size, false};
        TRY(add_event(worker, batch, at, &header, &record, cpu));
        if (record.failed)
            return NULL;
        in->at = record.end;
        cursor_align(in, 8);
    }
    return NULL;
}

static strata_error *decode(struct scan_worker *worker, const struct chunk *chunk,
                            struct batch *batch)
{
    const struct etl *etl = worker->trace->state;
    const struct logfile *logfile = &etl->logfiles.items[chunk->number];
    struct buffer_header header;
    if (!read_buffer_header(chunk->bytes, &header))
        return error_bad_input("the file changed while it was read");
    size_t size = header.filled_size - BUFFER_HEADER_SIZE;
    struct bytes records =
        bytes_at(chunk->bytes.data + BUFFER_HEADER_SIZE, chunk->bytes.size - BUFFER_HEADER_SIZE);
    if (header.is_compressed) {
        TRY(vec_reserve(&batch->storage, size + XPRESS_SLACK));
        records =
            bytes_at(batch->storage.items, xpress_expand(records, batch->storage.items, size));
    }
    struct cursor in = cursor_over(bytes_at(records.data, MIN(records.size, size)));
    TRY(read_records(worker, batch, &in, chunk->first_ticks, header.cpu));

    bool is_cut = chunk->bytes.size < header.stored_size;
    size_t offset = (size_t)(chunk->bytes.data - logfile->blob->bytes.data);
    if (is_cut || cursor_offset(&in) == size)
        return NULL;
    if (header.is_compressed)
        batch_damage(batch, "the compressed buffer at byte %zu%s%s is unreadable in part", offset,
                     WHICH_FILE(etl, logfile));
    else
        batch_damage(batch, "there is no readable record at byte %zu%s%s",
                     offset + BUFFER_HEADER_SIZE + cursor_offset(&in), WHICH_FILE(etl, logfile));
    return NULL;
}

const struct trace_decoder etl_decoder = {.decode = decode};
