/* A nettrace that is still being written: its blocks are scanned as they arrive. */
#include "formats/nettrace/index.h"
#include "formats/nettrace/nettrace.h"

struct nettrace_stream {
    struct nettrace nettrace;
    struct notes notes;
    struct listener listener;
    VEC(uint8_t) pending; /* starts at a multiple of 4 in the stream, for the blocks' padding */
    size_t used;
    bool has_header, is_complete;
};

strata_error *nettrace_stream_new(struct listener listener, struct nettrace_stream **ret)
{
    struct nettrace_stream *stream = *ret = calloc(1, sizeof *stream);
    TRY(allocated(stream));
    stream->listener = listener;
    trace_init(&stream->nettrace.trace, &nettrace_decoder, &stream->nettrace, &stream->notes);
    /* Losses are counted when the finished file is read. */
    stream->nettrace.trace.is_counted = true;
    return NULL;
}

static strata_error *take_whole_blocks(struct nettrace_stream *stream)
{
    struct nettrace *nettrace = &stream->nettrace;
    struct cursor in = cursor_over(bytes_at(stream->pending.items, stream->pending.count));
    cursor_seek(&in, stream->used);
    while (!stream->is_complete) {
        struct block block;
        enum block_state state;
        if (stream->has_header)
            state = read_block(&in, nettrace->version, &block);
        else
            TRY(read_preamble(&in, &nettrace->version, &block, &state));
        if (state != BLOCK_WHOLE)
            return state == BLOCK_CUT ? NULL : error_bad_input("the trace stream is damaged");
        TRY(stream->has_header ? index_block(nettrace, &block, false)
                               : index_trace_block(nettrace, &block));
        stream->has_header = true;
        stream->is_complete = block.kind == BLOCK_END;
        stream->used = cursor_offset(&in);
    }
    return NULL;
}

strata_error *nettrace_stream_feed(struct nettrace_stream *stream, struct bytes bytes)
{
    TRY(vec_append(&stream->pending, bytes.data, bytes.size));
    TRY(take_whole_blocks(stream));
    if (stream->nettrace.trace.chunks.count) {
        struct scan scan = {.is_unordered = true, .work = &(struct work){.threads = 1}};
        scan_add(&scan, stream->listener);
        TRY(trace_scan(&stream->nettrace.trace, &scan));
    }
    forget_blocks(&stream->nettrace);
    size_t dropped = stream->used / 4 * 4;
    if (dropped) {
        stream->used -= dropped;
        stream->pending.count -= dropped;
        memmove(stream->pending.items, stream->pending.items + dropped, stream->pending.count);
    }
    return NULL;
}

bool nettrace_stream_is_complete(const struct nettrace_stream *stream)
{
    return stream->is_complete;
}

void nettrace_stream_free(struct nettrace_stream *stream)
{
    if (!stream)
        return;
    nettrace_free(&stream->nettrace);
    notes_free(&stream->notes);
    vec_free(&stream->pending);
    free(stream);
}
