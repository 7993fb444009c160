/* The heap snapshots of V8, as Node, Chrome, Edge and Deno write them. */
#include "formats/file.h"
#include "formats/v8heap/graph.h"

static bool has_key(struct bytes head, const char *key)
{
    return memmem(head.data, head.size, key, strlen(key));
}

static enum confidence recognise(struct bytes head, bool is_whole)
{
    (void)is_whole;
    size_t first = 0;
    while (first < head.size && head.data[first] <= ' ')
        first++;
    bool is_snapshot = first < head.size && head.data[first] == '{' &&
                       has_key(head, "\"snapshot\"") && has_key(head, "\"node_fields\"");
    return is_snapshot ? SURELY_THIS_FORMAT : NOT_THIS_FORMAT;
}

static strata_error *read_parts(struct v8_outline *outline, const struct heap_request *request,
                                struct heap *heap)
{
    TRY(request->wants_list ? v8_outline_read_header(outline)
                            : v8_outline_read(outline, request->work));
    TRY(vec_push(&heap->snapshots, (struct heap_snapshot){NAN, UNKNOWN_ID, "JavaScript",
                                                          outline->nodes.claimed_count}));
    if (request->wants_list)
        return NULL;
    TRY(heap_pick_snapshot(heap, request, UNKNOWN_ID));
    return v8_graph_read(outline, request, heap);
}

static strata_error *read_heap(struct strata_file *file, const struct heap_request *request,
                               struct heap *ret)
{
    struct v8_outline outline = {.blob = &file->members.items[0]->blob, .file = file->contents};
    strata_error *error = read_parts(&outline, request, ret);
    v8_outline_free(&outline);
    return error;
}

const struct format v8heap_format = {
    .name = "heapsnapshot",
    .description = "V8 heap snapshot (.heapsnapshot)",
    .is_text = true,
    .recognise = recognise,
    .heap = read_heap,
};
