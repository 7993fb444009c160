/* A JavaScript heap from the events of Internet Explorer's and old Edge's engine. Nodes, edges and
 * attributes are three queues: each node takes its share of the other two, whatever events they
 * came in. Strings may come last, so the graph is built after the scan. */
#include <inttypes.h>

#include "base/text.h"
#include "model/heap_builder.h"
#include "model/providers.h"
#include "runtime/trace_heap.h"

enum { NODE_IS_ROOT = 0x2, NODE_SIZE_IS_INEXACT = 0x40 | 0x80 };
enum { ATTRIBUTE_SCOPE = 5, ATTRIBUTE_PROTOTYPE, ATTRIBUTE_FUNCTION_NAME, ATTRIBUTE_TEXT_SIZE };
enum { TARGET_TEXT = 2, TARGET_OBJECT, TARGET_EXTERNAL };
enum relation {
    RELATION_PROTOTYPE,
    RELATION_SCOPE,
    RELATION_INTERNAL,
    RELATION_NAMED,
    RELATION_INDEXED,
    RELATION_EVENT,
    RELATION_OTHER,
};

struct js_reader {
    uint32_t window, pid;
    struct window_tracker windows;
    struct heap_builder builder;
    unsigned pointer_size;
    struct buffer queues[JS_EDGES + 1]; /* by event id, from JS_NODES on */
    uint64_t counts[JS_NUMBERS + 1];    /* of the items read, likewise */
    uint64_t totals[JS_NUMBERS + 1];    /* as the closing event has them */
    uint32_t result;
    bool has_totals, has_bad_strings;
    vec_u32 strings; /* in the heap's */
    uint32_t relation_labels[RELATION_NAMED];
    struct idmap seen;
    uint32_t inexact_count;
    struct buffer text;
};

static unsigned classify(void *context, const struct schema *schema)
{
    (void)context;
    bool is_wanted = schema->id >= JS_END && schema->id <= JS_NUMBERS;
    return is_wanted && schema_is_from(schema, &JS_HEAP_PROVIDER) ? schema->id : 0;
}

static size_t item_size(unsigned id, unsigned pointer_size)
{
    return id == JS_NODES        ? 2 * pointer_size + 18
           : id == JS_ATTRIBUTES ? pointer_size + 2
           : id == JS_EDGES      ? pointer_size + 6
                                 : sizeof(double);
}

static void read_totals(struct js_reader *reader, struct cursor *in)
{
    static const unsigned order[] = {JS_NODES, JS_EDGES, JS_ATTRIBUTES, JS_NUMBERS, JS_STRINGS};
    reader->result = cursor_u32(in);
    for (size_t i = 0; i < COUNT_OF(order); i++)
        reader->totals[order[i]] = cursor_u32(in);
    reader->has_totals = !in->failed;
}

static strata_error *read_strings(struct js_reader *reader, struct cursor *in, uint32_t count)
{
    for (uint32_t id; count; count--) {
        buffer_clear(&reader->text);
        buffer_utf16(&reader->text, cursor_utf16z(in));
        if (in->failed)
            break;
        TRY(buffer_status(&reader->text));
        TRY(strset_intern(&reader->builder.heap->strings, buffer_contents(&reader->text), &id));
        TRY(vec_push(&reader->strings, id));
        reader->counts[JS_STRINGS]++;
    }
    return NULL;
}

static strata_error *handle(void *context, const struct event *event, unsigned id)
{
    struct js_reader *reader = context;
    struct cursor in = event_cursor(event);
    if (id == JS_END && event->pid == reader->pid && !reader->has_totals &&
        reader->window < reader->windows.windows.count &&
        reader->windows.windows.items[reader->window].has_end)
        read_totals(reader, &in);
    if (!window_is_open(&reader->windows, reader->window, event->pid))
        return NULL;
    cursor_u32(&in);
    uint32_t count = cursor_u32(&in);
    if (id == JS_STRINGS)
        return read_strings(reader, &in, count);
    reader->pointer_size = reader->pointer_size ? reader->pointer_size : event->pointer_size;
    size_t size = item_size(id, reader->pointer_size), kept = MIN(count, cursor_left(&in) / size);
    reader->counts[id] += kept;
    /* Numbers are values of properties, and keep nothing alive. */
    if (id == JS_NUMBERS)
        return NULL;
    buffer_bytes(&reader->queues[id], cursor_bytes(&in, kept * size));
    return buffer_status(&reader->queues[id]);
}

static uint32_t string_id(struct js_reader *reader, uint64_t index)
{
    /* A negative index means that there is no name, or that it was withheld. */
    reader->has_bad_strings |= index >= reader->strings.count && index <= INT32_MAX;
    return index < reader->strings.count ? reader->strings.items[index] : EMPTY_STRING;
}

static const char *string_at(struct js_reader *reader, uint64_t index)
{
    return strset_text(&reader->builder.heap->strings, string_id(reader, index));
}

/* Takes a node's share of a queue, or what is left. */
static struct cursor take_items(struct js_reader *reader, struct cursor *queue, unsigned id,
                                uint64_t count)
{
    return cursor_split(queue,
                        MIN(count * item_size(id, reader->pointer_size), cursor_left(queue)));
}

static strata_error *add_object(struct js_reader *reader, uint64_t address, uint64_t size,
                                uint32_t type_name, struct cursor attributes)
{
    const char *name = string_at(reader, type_name), *function = "";
    for (struct cursor in = attributes; cursor_left(&in);) {
        uint16_t kind = cursor_u16(&in);
        uint64_t value = cursor_pointer(&in, reader->pointer_size);
        size += kind == ATTRIBUTE_TEXT_SIZE ? (uint32_t)value : 0;
        function = kind == ATTRIBUTE_FUNCTION_NAME ? string_at(reader, (uint32_t)value) : function;
    }
    buffer_clear(&reader->text);
    buffer_printf(&reader->text, "%s%s%s", *name ? name : "(unnamed)", *function ? " " : "",
                  function);
    TRY(buffer_status(&reader->text));
    uint32_t type;
    TRY(heap_intern_type(reader->builder.heap, buffer_contents(&reader->text), HEAP_OBJECT, &type));
    TRY(heap_builder_add_object(&reader->builder, type, size, address));

    for (struct cursor in = attributes; cursor_left(&in);) {
        uint16_t kind = cursor_u16(&in);
        uint64_t value = cursor_pointer(&in, reader->pointer_size);
        /* The engine can drop the upper half of a scope's address. */
        if (kind == ATTRIBUTE_SCOPE && value && value <= UINT32_MAX)
            value |= address >> 32 << 32;
        if (kind == ATTRIBUTE_SCOPE || kind == ATTRIBUTE_PROTOTYPE)
            TRY(heap_builder_add_reference(
                &reader->builder, value,
                reader->relation_labels[kind == ATTRIBUTE_SCOPE ? RELATION_SCOPE
                                                                : RELATION_PROTOTYPE]));
    }
    return NULL;
}

/* What describes a DOM element, such as its tag and id, becomes its preview. */
static strata_error *add_edges(struct js_reader *reader, struct cursor in)
{
    enum { LONGEST_PREVIEW = 200 };
    struct heap *heap = reader->builder.heap;
    buffer_clear(&reader->text);
    while (cursor_left(&in)) {
        uint8_t relation = cursor_u8(&in), kind = cursor_u8(&in);
        uint32_t name = cursor_u32(&in);
        uint64_t value = cursor_pointer(&in, reader->pointer_size);
        if (kind == TARGET_TEXT && relation == RELATION_OTHER &&
            reader->text.size < LONGEST_PREVIEW)
            buffer_printf(&reader->text, "%s%s:%s", reader->text.size ? " " : "",
                          string_at(reader, name), string_at(reader, (uint32_t)value));
        if (kind != TARGET_OBJECT && kind != TARGET_EXTERNAL)
            continue;
        uint32_t label = relation < RELATION_NAMED      ? reader->relation_labels[relation]
                         : relation == RELATION_INDEXED ? INDEX_LABEL | name
                                                        : string_id(reader, name);
        TRY(heap_builder_add_reference(&reader->builder, value, label));
    }
    if (!reader->text.size)
        return NULL;
    TRY(vec_extend(&heap->previews, heap_object_count(heap), 0));
    return strset_intern(&heap->strings, buffer_contents(&reader->text),
                         &vec_last(&heap->previews));
}

/* False if the nodes do not use up exactly the edges and attributes that there are. */
static strata_error *add_nodes(struct js_reader *reader, bool *is_consistent)
{
    struct cursor nodes = cursor_over(buffer_contents(&reader->queues[JS_NODES]));
    struct cursor edges = cursor_over(buffer_contents(&reader->queues[JS_EDGES]));
    struct cursor attributes = cursor_over(buffer_contents(&reader->queues[JS_ATTRIBUTES]));
    uint64_t edges_needed = 0, attributes_needed = 0;
    while (cursor_left(&nodes)) {
        cursor_pointer(&nodes, reader->pointer_size);
        uint32_t size = cursor_u32(&nodes);
        uint64_t address = cursor_pointer(&nodes, reader->pointer_size);
        uint32_t type_name = cursor_u32(&nodes), flags = cursor_u32(&nodes);
        uint32_t attribute_count = cursor_u16(&nodes), edge_count = cursor_u32(&nodes);
        edges_needed += edge_count;
        attributes_needed += attribute_count;
        struct cursor own_edges = take_items(reader, &edges, JS_EDGES, edge_count);
        struct cursor own = take_items(reader, &attributes, JS_ATTRIBUTES, attribute_count);
        if (flags & NODE_IS_ROOT)
            TRY(heap_builder_add_root(&reader->builder,
                                      (struct heap_root){address, .kind = ROOT_SCRIPT}));
        /* Objects outside the engine may be listed more than once. */
        uint32_t fresh = heap_object_count(reader->builder.heap), index;
        TRY(idmap_intern(&reader->seen, address, 0, fresh, &index));
        if (index != fresh)
            continue;
        reader->inexact_count += (flags & NODE_SIZE_IS_INEXACT) != 0;
        TRY(add_object(reader, address, size, type_name, own));
        TRY(add_edges(reader, own_edges));
    }
    *is_consistent = edges_needed == reader->counts[JS_EDGES] &&
                     attributes_needed == reader->counts[JS_ATTRIBUTES] && !reader->has_bad_strings;
    return NULL;
}

static strata_error *check_totals(struct js_reader *reader, bool is_consistent)
{
    static const char *const names[] = {[JS_NODES] = "nodes",
                                        [JS_ATTRIBUTES] = "attributes",
                                        [JS_EDGES] = "edges",
                                        [JS_STRINGS] = "strings",
                                        [JS_NUMBERS] = "numbers"};
    struct heap *heap = reader->builder.heap;
    if (!reader->has_totals)
        return heap_note_incomplete(heap, NOTE_TRUNCATED, "The dump lacks its closing event");
    struct buffer *cause = &reader->text;
    buffer_clear(cause);
    for (unsigned id = JS_NODES; id <= JS_NUMBERS; id++) {
        if (reader->counts[id] != reader->totals[id])
            buffer_printf(cause, "%s%" PRIu64 " of %" PRIu64 " %s",
                          cause->size ? ", " : "Against its closing totals, the dump has ",
                          reader->counts[id], reader->totals[id], names[id]);
    }
    if (!cause->size && reader->result)
        buffer_printf(cause, "The engine ended the dump with error 0x%" PRIx32, reader->result);
    if (!cause->size && !is_consistent)
        buffer_text(cause, "The dump's nodes do not match its edges, attributes and strings");
    return cause->size ? heap_note_incomplete(heap, NOTE_LOST_EVENTS, buffer_string(cause)) : NULL;
}

static strata_error *read_heap(struct js_reader *reader, struct trace *trace,
                               const struct work *work)
{
    static const char *const relations[] = {"(prototype)", "(scope)", "(internal)"};
    struct heap *heap = reader->builder.heap;
    for (size_t i = 0; i < COUNT_OF(relations); i++)
        TRY(strset_intern(&heap->strings, bytes_of(relations[i]), &reader->relation_labels[i]));
    struct scan scan = {.work = work};
    scan_add(&scan, window_tracker_listener(&reader->windows));
    scan_add(&scan, (struct listener){classify, handle, reader});
    TRY(trace_scan(trace, &scan));
    bool is_consistent = false;
    TRY(add_nodes(reader, &is_consistent));
    TRY(check_totals(reader, is_consistent));
    if (reader->inexact_count)
        TRY(notes_add(&heap->notes, NOTE_ESTIMATED,
                      "The engine knew the sizes of %" PRIu32
                      " objects only roughly or not at all.",
                      reader->inexact_count));
    return heap_builder_finish(&reader->builder, work);
}

strata_error *read_js_heap(struct trace *trace, uint32_t window, const struct heap_window *place,
                           const struct work *work, struct heap *heap)
{
    struct js_reader reader = {.window = window, .pid = place->pid, .builder = {.heap = heap}};
    strata_error *error = read_heap(&reader, trace, work);
    window_tracker_free(&reader.windows);
    heap_builder_free(&reader.builder);
    for (size_t i = 0; i < COUNT_OF(reader.queues); i++)
        buffer_free(&reader.queues[i]);
    vec_free(&reader.strings);
    idmap_free(&reader.seen);
    buffer_free(&reader.text);
    return error;
}
