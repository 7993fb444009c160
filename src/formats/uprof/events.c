/* The frames and calls of an UnrealScript profile as events, each at its start. */
#include "formats/uprof/stream.h"
#include "model/log_events.h"

enum { EVENT_FRAME, EVENT_CALL };

static const struct field frame_fields[] = {
    {"Number", FIELD_U32}, {"DurationMs", FIELD_F64}, {"Calls", FIELD_U64}};
static const struct field call_fields[] = {{"Function", FIELD_TEXT8}, {"Frame", FIELD_U32},
                                           {"Depth", FIELD_U32},      {"Cycles", FIELD_U64},
                                           {"OwnCycles", FIELD_U64},  {"DurationMs", FIELD_F64}};
static const struct log_event_kind kinds[] = {
    [EVENT_FRAME] = {"Frame", LAYOUT(frame_fields)},
    [EVENT_CALL] = {"Call", LAYOUT(call_fields)},
};

static strata_error *prepare(struct trace *trace, const struct work *work)
{
    struct uprof *uprof = trace->state;
    TRY(uprof_list_frames(uprof, work));
    const uint64_t *offsets = uprof->frame_offsets.items;
    for (size_t first = 0, next = 1; next <= uprof->frames.count; next++) {
        bool is_last = next == uprof->frames.count;
        size_t size = (is_last ? uprof->tokens.size : offsets[next]) - offsets[first];
        if (size < LOG_CHUNK_SIZE && !is_last)
            continue;
        TRY(vec_push(&trace->chunks,
                     (struct chunk){
                         uprof->frames.items[first].start_ns, &uprof->file->members.items[0]->blob,
                         bytes_at(uprof->tokens.data + offsets[first], size), (uint32_t)first}));
        first = next;
    }
    return NULL;
}

struct decoding {
    struct scan_worker *worker;
    struct batch *batch;
    uint32_t frame;
};

static strata_error *decode_run(void *context, const struct uprof_reader *reader)
{
    struct decoding *decoding = context;
    struct batch *batch = decoding->batch;
    const struct uprof *uprof = reader->uprof;
    uint32_t number = decoding->frame + 1;
    struct event *event;
    if (reader->calls.count == reader->frame_calls) {
        const struct game_frame *frame = &uprof->frames.items[decoding->frame];
        TRY(batch_add(batch, decoding->worker, EVENT_FRAME, frame->start_ns, &event));
        if (event)
            TRY(log_set_fields(batch, event,
                               LOG_VALUES({number}, {.real = frame->duration_ms}, {frame->calls})));
    }
    uint64_t cycles = reader->cycles_before;
    for (size_t i = 0; i < reader->calls.count; cycles += reader->calls.items[i++].own_cycles) {
        const struct uprof_call *call = &reader->calls.items[i];
        TRY(batch_add(batch, decoding->worker, EVENT_CALL, uprof_time(reader, cycles), &event));
        if (event)
            TRY(log_set_fields(batch, event,
                               LOG_VALUES({.text = bytes_of(uprof_name(uprof, call))}, {number},
                                          {call->depth}, {call->cycles}, {call->own_cycles},
                                          {.real = uprof_ms(uprof, call->cycles)})));
    }
    decoding->frame += reader->ends_frame;
    return NULL;
}

static strata_error *decode(struct scan_worker *worker, const struct chunk *chunk,
                            struct batch *batch)
{
    struct decoding decoding = {worker, batch, chunk->number};
    TRY(uprof_read_part(worker->trace->state, chunk->bytes, chunk->first_ticks, decode_run,
                        &decoding));
    log_finish_batch(batch);
    return NULL;
}

strata_error *uprof_open_trace(struct uprof *uprof)
{
    static const struct trace_decoder decoder = {.prepare = prepare, .decode = decode};
    trace_init(&uprof->trace, &decoder, uprof, &uprof->file->notes);
    uprof->file->trace = &uprof->trace;
    return log_add_schemas(&uprof->trace, "UnrealScript", kinds, COUNT_OF(kinds));
}
