#include "formats/gcdump/outline.h"

#include "base/cursor.h"
#include "base/text.h"
#include "formats/gcdump/tags.h"

enum { OLDEST_VERSION = 4, REFUSED_VERSION = 8, NEWEST_VERSION = 10, SMALLEST_TYPE_SIZE = 12 };

struct object_type {
    uint32_t version, oldest_reader;
    struct bytes name;
};

/* A count of UTF-16 units, then each unit in one to three bytes. Null has no data. */
static struct bytes read_string(struct cursor *cursor)
{
    uint32_t units = cursor_u32(cursor);
    if (units == UINT32_MAX)
        return (struct bytes){0};
    size_t size = 0, left = cursor_left(cursor);
    for (; units && size < left; units--)
        size += cursor->at[size] < 0x80 ? 1 : cursor->at[size] < 0xE0 ? 2 : 3;
    return cursor_bytes(cursor, size + units);
}

void gcdump_text(struct buffer *out, struct bytes text)
{
    /* It is UTF-8 already, except that the halves of a surrogate pair are encoded apart. */
    size_t copied = 0;
    for (size_t at = 0; at + 6 <= text.size; at++) {
        const uint8_t *pair = text.data + at;
        if (pair[0] != 0xED || pair[1] >> 4 != 0xA || pair[3] != 0xED || pair[4] >> 4 != 0xB)
            continue;
        uint16_t units[2] = {(uint16_t)(0xD000 | (pair[1] & 0x3F) << 6 | (pair[2] & 0x3F)),
                             (uint16_t)(0xD000 | (pair[4] & 0x3F) << 6 | (pair[5] & 0x3F))};
        buffer_write(out, text.data + copied, at - copied);
        buffer_utf16(out, bytes_at(units, sizeof units));
        copied = at + 6;
        at += 5;
    }
    if (copied < text.size)
        buffer_write(out, text.data + copied, text.size - copied);
}

static void expect(struct cursor *cursor, enum tag tag)
{
    if (cursor_u8(cursor) != tag)
        cursor_fail(cursor);
}

static bool is_beginning(uint8_t tag)
{
    return tag == TAG_OBJECT || tag == TAG_PRIVATE_OBJECT;
}

/* What follows a type's opening tag. */
static struct object_type read_type(struct cursor *cursor, bool wants_name)
{
    struct object_type type = {0};
    expect(cursor, TAG_NULL);
    type.version = cursor_u32(cursor);
    type.oldest_reader = cursor_u32(cursor);
    if (wants_name) {
        type.name = read_string(cursor);
        expect(cursor, TAG_END);
    }
    return type;
}

/* False if no fields follow: for null, and for an object that was written before. */
static bool begin_object(struct cursor *cursor, struct object_type *ret)
{
    *ret = (struct object_type){0};
    uint8_t tag = cursor_u8(cursor);
    if (tag == TAG_EARLIER_OBJECT)
        cursor_u32(cursor);
    else if (tag != TAG_NULL && !is_beginning(tag))
        cursor_fail(cursor);
    if (!is_beginning(tag))
        return false;

    tag = cursor_u8(cursor);
    if (is_beginning(tag)) {
        *ret = read_type(cursor, true);
    } else if (tag == TAG_EARLIER_OBJECT) {
        struct cursor earlier = *cursor;
        cursor_seek(&earlier, cursor_u32(cursor) + (uint64_t)1);
        *ret = read_type(&earlier, false);
        if (earlier.failed)
            cursor_fail(cursor);
    } else {
        cursor_fail(cursor);
    }
    return !cursor->failed;
}

/* A region's end is in a table, which is found from the last bytes of the file. */
static void skip_region(struct cursor *cursor)
{
    uint32_t index = cursor_u32(cursor);
    struct cursor table = *cursor;
    cursor_seek(&table, (uint64_t)(cursor->end - cursor->start) - 4);
    cursor_seek(&table, cursor_u32(&table));
    cursor_seek(&table, cursor_u32(&table));
    uint32_t count = cursor_u32(&table);
    cursor_skip(&table, (uint64_t)index * 4);
    uint32_t end = cursor_u32(&table);
    if (table.failed || index >= count || end < cursor_offset(cursor))
        cursor_fail(cursor);
    else
        cursor_seek(cursor, end);
}

/* Skips the optional fields and the closing tag. Gives the first string among them. */
static struct bytes end_object(struct cursor *cursor)
{
    struct bytes first = {0};
    for (uint8_t tag; (tag = cursor_u8(cursor)) != TAG_END && !cursor->failed;) {
        if (tag >= TAG_BYTE && tag <= TAG_I64) {
            cursor_skip(cursor, 1u << (tag - TAG_BYTE));
        } else if (tag == TAG_REGION) {
            skip_region(cursor);
        } else if (tag == TAG_STRING) {
            struct bytes text = read_string(cursor);
            first = first.data ? first : text;
        } else if (tag == TAG_BLOB) {
            cursor_skip(cursor, cursor_u32(cursor));
        } else if (tag != TAG_NULL) {
            cursor_fail(cursor);
        }
    }
    return first;
}

/* As much of an array as is there. */
static struct bytes read_array(struct cursor *cursor, bool has_wide_count, size_t item_size)
{
    uint64_t size = (uint64_t)cursor_u32(cursor) * item_size;
    if (has_wide_count && cursor_u32(cursor))
        cursor_fail(cursor);
    struct bytes items = cursor_bytes(cursor, MIN(size, cursor_left(cursor)));
    if (items.size < size)
        cursor_fail(cursor);
    return items;
}

static strata_error *read_types(struct cursor *cursor, struct gcdump_outline *outline)
{
    uint32_t count = cursor_u32(cursor);
    if (count > cursor_left(cursor) / SMALLEST_TYPE_SIZE)
        cursor_fail(cursor);
    for (uint32_t i = 0; i < count && !cursor->failed; i++) {
        struct gcdump_type type = {.name = read_string(cursor)};
        type.default_size = cursor_u32(cursor);
        type.module = read_string(cursor);
        TRY(vec_push(&outline->types, type));
    }
    return NULL;
}

/* A program compiled ahead of time has ids for its types, and their names only in its symbols. */
static void read_type_ids(struct cursor *cursor, struct gcdump_outline *outline)
{
    cursor_u32(cursor);
    uint32_t count = cursor_u32(cursor);
    for (uint32_t i = 0; i < count && !cursor->failed; i++) {
        uint32_t id = cursor_u32(cursor);
        if (i < outline->types.count)
            outline->types.items[i].id = id;
        struct object_type module;
        if (begin_object(cursor, &module)) {
            enum { BASE_SIZE_AND_TIME = 8 + 4 + 8, PDB_SIGNATURE_AND_AGE = 16 + 4 };
            read_string(cursor);
            cursor_skip(cursor, BASE_SIZE_AND_TIME);
            read_string(cursor);
            cursor_skip(cursor, PDB_SIGNATURE_AND_AGE);
            end_object(cursor);
        }
        read_string(cursor);
    }
    end_object(cursor);
}

/* True if the arrays are whole and agree. */
static bool read_arrays(struct cursor *cursor, bool has_wide_counts, bool has_type_ids,
                        struct gcdump_outline *outline)
{
    outline->offsets = read_array(cursor, has_wide_counts, sizeof(uint32_t));
    outline->node_count = cursor->failed ? 0 : (uint32_t)(outline->offsets.size / sizeof(uint32_t));
    outline->records = read_array(cursor, false, 1);
    if (has_type_ids)
        read_type_ids(cursor, outline);
    outline->addresses = read_array(cursor, has_wide_counts, sizeof(uint64_t));
    end_object(cursor);
    return !cursor->failed && outline->addresses.size == 2 * outline->offsets.size;
}

static strata_error *read_graph(struct cursor *cursor, struct gcdump_outline *outline)
{
    struct object_type type;
    if (!begin_object(cursor, &type))
        cursor_fail(cursor);
    if (type.oldest_reader > 1)
        return error_unsupported("its graph has version %u; strata reads up to 1", type.version);
    cursor_u64(cursor);
    outline->root = cursor_u32(cursor);
    TRY(read_types(cursor, outline));
    /* A "very large graph" counts its nodes in 64 bits, and nothing says that it is one. */
    struct cursor wide = *cursor;
    if (read_arrays(&wide, true, type.oldest_reader == 1, outline))
        *cursor = wide;
    else
        read_arrays(cursor, false, type.oldest_reader == 1, outline);
    if (!outline->node_count)
        return error_bad_input("the dump is cut or damaged at byte %zu, before its first object",
                               cursor_offset(cursor));
    if (outline->root >= outline->node_count)
        return error_bad_input("the root is node %u, but there are only %u nodes", outline->root,
                               outline->node_count);
    return NULL;
}

/* A segment holds the oldest generation first. An end of 0 means that it has none of that one. */
static strata_error *read_segments(struct cursor *cursor, struct gcdump_outline *outline)
{
    for (uint32_t left = cursor_u32(cursor); left && !cursor->failed; left--) {
        struct object_type type;
        if (!begin_object(cursor, &type))
            continue;
        uint64_t start = cursor_u64(cursor), end = cursor_u64(cursor), ends[5] = {0};
        for (size_t generation = 0; generation < (type.version ? 5 : 4); generation++)
            ends[generation] = cursor_u64(cursor);
        end_object(cursor);
        for (int generation = PINNED_OBJECT_GENERATION; generation >= 0; generation--) {
            struct generation_range range = {start, MIN(ends[generation], end), generation};
            if (range.end <= start)
                continue;
            TRY(vec_push(&outline->generations, range));
            start = range.end;
        }
    }
    return NULL;
}

static void read_process(struct cursor *cursor, struct gcdump_outline *outline)
{
    outline->log = read_string(cursor);
    outline->ticks = cursor_u64(cursor);
    outline->machine = read_string(cursor);
    outline->process = read_string(cursor);
    outline->pid = cursor_u32(cursor);
    outline->committed_bytes = cursor_u64(cursor);
    outline->working_set_bytes = cursor_u64(cursor);
}

static strata_error *read_old_details(struct cursor *cursor, struct gcdump_outline *outline)
{
    cursor_skip(cursor, 3 * sizeof(uint64_t) + 1);
    if (outline->version >= 5)
        read_process(cursor, outline);
    if (outline->version >= 6)
        TRY(read_segments(cursor, outline));
    if (outline->version >= 7)
        cursor_u8(cursor);
    return NULL;
}

static strata_error *read_details(struct cursor *cursor, struct gcdump_outline *outline)
{
    struct object_type type;
    cursor_u8(cursor);
    outline->average_scale = cursor_f32(cursor);
    cursor_f32(cursor);
    if (begin_object(cursor, &type)) {
        outline->is_javascript = true;
        end_object(cursor);
    }
    if (begin_object(cursor, &type)) {
        outline->is_javascript = false;
        cursor_u64(cursor);
        TRY(read_segments(cursor, outline));
        end_object(cursor);
    }
    read_process(cursor, outline);
    outline->scales = read_array(cursor, false, sizeof(float));
    return NULL;
}

static bool begin_dump(struct cursor *cursor, struct object_type *ret)
{
    return bytes_are(read_string(cursor), "!FastSerialization.1") && begin_object(cursor, ret) &&
           text_ends_with_nocase(ret->name, "GCHeapDump");
}

bool gcdump_has_signature(struct bytes head)
{
    struct cursor cursor = cursor_over(head);
    struct object_type type;
    return begin_dump(&cursor, &type);
}

strata_error *gcdump_outline_read(struct bytes file, struct gcdump_outline *ret)
{
    struct cursor cursor = cursor_over(file);
    struct object_type type = {0};
    if (!begin_dump(&cursor, &type))
        return error_bad_input("this is not a .gcdump file");
    ret->version = type.version;
    if (type.version < OLDEST_VERSION || type.version == REFUSED_VERSION ||
        type.oldest_reader > NEWEST_VERSION)
        return error_unsupported("this .gcdump has version %u; strata reads 4 to 7, 9 and 10",
                                 type.version);
    TRY(read_graph(&cursor, ret));
    TRY(type.version < REFUSED_VERSION ? read_old_details(&cursor, ret)
                                       : read_details(&cursor, ret));
    ret->tool = end_object(&cursor);
    ret->damage_offset = cursor.failed ? cursor_offset(&cursor) : 0;
    return NULL;
}

void gcdump_outline_free(struct gcdump_outline *outline)
{
    vec_free(&outline->types);
    vec_free(&outline->generations);
}
