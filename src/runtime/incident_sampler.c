/* The metrics that have a sample for every occurrence: exceptions, waits for locks, and any event
 * that the user names. */
#include "base/text.h"
#include "model/providers.h"
#include "runtime/event_name.h"
#include "runtime/sampling.h"

enum tag { SKIP, EXCEPTION, CONTENTION_START, CONTENTION_STOP, NAMED_EVENT };

struct open_wait {
    struct pending_sample sample;
    bool is_open;
};

struct state {
    struct buffer name;
    VEC(struct open_wait) waits; /* by thread */
    struct event_catalog *catalog;
    const char *pattern;
};

static enum tag tag_of(const char *metric, const struct schema *schema)
{
    enum { EXCEPTION_ID = 80, CONTENTION_START_ID = 81, CONTENTION_STOP_ID = 91 };
    if (!schema_is_from(schema, &CLR_PROVIDER))
        return SKIP;
    if (strcmp(metric, "exceptions") == 0)
        return schema->id == EXCEPTION_ID ? EXCEPTION : SKIP;
    if (strcmp(metric, "contention") != 0)
        return SKIP;
    return schema->id == CONTENTION_START_ID  ? CONTENTION_START
           : schema->id == CONTENTION_STOP_ID ? CONTENTION_STOP
                                              : SKIP;
}

static strata_error *start(struct sampling *sampling)
{
    struct state *state = sampling->state;
    const char *metric = sampling->request->metric, *colon = strchr(metric, ':');
    sampling->profile->weights_are_spans = strcmp(metric, "contention") == 0;
    sampling->stacks.addresses.drops_logging_frames = !colon;
    state->pattern = colon ? colon + 1 : NULL;
    return colon ? file_catalog(sampling->file, sampling->request->work, &state->catalog) : NULL;
}

static unsigned classify(void *context, const struct schema *schema)
{
    const struct sampling *sampling = context;
    const struct state *state = sampling->state;
    if (state->pattern)
        return schema_matches(state->catalog, schema, state->pattern) ? NAMED_EVENT : SKIP;
    return tag_of(sampling->request->metric, schema);
}

static strata_error *name_exception(struct sampling *sampling, const struct event *event,
                                    uint32_t *ret)
{
    struct buffer *name = &((struct state *)sampling->state)->name;
    struct cursor in = event_cursor(event);
    buffer_clear(name);
    buffer_utf16(name, cursor_utf16z(&in));
    buffer_text(name, name->size ? "" : "(unknown type)");
    TRY(buffer_status(name));
    return sampling_leaf(sampling, buffer_contents(name), FRAME_TYPE, ret);
}

static strata_error *end_wait(struct sampling *sampling, const struct event *event)
{
    enum { DURATION_OFFSET = 3 };
    struct state *state = sampling->state;
    uint32_t thread;
    TRY(tracker_thread_of(&sampling->stacks.tracker, event, &thread));
    TRY(vec_extend(&state->waits, thread + 1, 0));
    struct open_wait *wait = &state->waits.items[thread];
    struct cursor in = event_cursor(event);
    cursor_skip(&in, DURATION_OFFSET);
    double stated_ns = cursor_f64(&in);
    bool is_stated = stated_ns > 0 && stated_ns < 1e17;
    int64_t now_ns = trace_ns(sampling->trace, event->ticks);
    /* A wait that began before the recording is known only by its end. */
    if (!wait->is_open) {
        TRY(sample_at(sampling, event, &wait->sample));
        wait->sample.time_ns -= is_stated ? llround(stated_ns) : 0;
    }
    wait->is_open = false;
    wait->sample.weight = is_stated ? llround(stated_ns) : now_ns - wait->sample.time_ns;
    return sampling_add(sampling, &wait->sample);
}

static strata_error *handle(void *context, const struct event *event, unsigned tag)
{
    struct sampling *sampling = context;
    struct state *state = sampling->state;
    if (tag == CONTENTION_STOP)
        return end_wait(sampling, event);
    struct pending_sample sample;
    TRY(sample_at(sampling, event, &sample));
    if (tag == CONTENTION_START) {
        TRY(vec_extend(&state->waits, sample.thread + 1, 0));
        state->waits.items[sample.thread] = (struct open_wait){sample, true};
        return NULL;
    }
    if (tag == EXCEPTION)
        TRY(name_exception(sampling, event, &sample.leaf));
    sample.weight = 1;
    return sampling_add(sampling, &sample);
}

/* A wait that never ends, as in a deadlock, is the one that matters most. */
static strata_error *flush(struct sampling *sampling)
{
    struct state *state = sampling->state;
    size_t unfinished = 0;
    for (size_t i = 0; i < state->waits.count; i++) {
        struct pending_sample sample = state->waits.items[i].sample;
        if (!state->waits.items[i].is_open)
            continue;
        unfinished++;
        sample.weight = trace_ns(sampling->trace, sampling->trace->last_ticks) - sample.time_ns;
        TRY(sampling_add(sampling, &sample));
    }
    if (!unfinished)
        return NULL;
    return notes_add(&sampling->profile->notes, NOTE_ESTIMATED,
                     "%zu waits had not ended when the trace did; they count up to its end.",
                     unfinished);
}

static void free_state(void *context)
{
    struct state *state = context;
    buffer_free(&state->name);
    vec_free(&state->waits);
}

static bool is_fed_by(const char *metric, const struct schema *schema)
{
    return strcmp(metric, "events") == 0 || tag_of(metric, schema) != SKIP;
}

const struct sampler incident_sampler = {
    .metrics = {"exceptions", "contention", "events"},
    .is_fed_by = is_fed_by,
    .state_size = sizeof(struct state),
    .uses_clr_stacks = true,
    .start = start,
    .classify = classify,
    .handle = handle,
    .flush = flush,
    .free_state = free_state,
};
