/* cpu, wall and samples from the .NET runtime's own sampler, which visits every managed thread,
 * running or not, in rounds that are meant to be a millisecond apart but stretch under load.
 *
 * A sample weighs the time to its thread's next one. A thread with no managed frames is not
 * sampled, so where a thread misses rounds, its sample weighs one round only.
 *
 * Each sample is tagged Managed or External. Managed means running. External means waiting, or
 * running native code; and from .NET 9 to early 10 it is put on nearly everything. */
#include "model/providers.h"
#include "runtime/managed_waits.h"
#include "runtime/sampling.h"

enum tag { SKIP, SAMPLE, RUNTIME_VERSION };
enum variant { MANAGED, EXTERNAL };
enum verdict { NOT_JUDGED, WAITING, UNNAMED, MAYBE_RUNNING, VERDICTS };

struct last_sample {
    struct pending_sample sample;
    size_t round; /* counted from 1; 0 if the thread has had no sample */
};

struct state {
    bool is_counting, is_cpu;
    VEC(struct last_sample) threads;
    vec_i64 round_starts;
    unsigned runtime_major_version; /* 0 if unknown */
    uint64_t tagged[2];
    VEC(uint8_t) verdicts; /* by frame */
    bool trusts_tags;
};

static bool is_sample(const struct schema *schema)
{
    return schema->id == 0 && schema_is_from(schema, &SAMPLE_PROFILER_PROVIDER);
}

static strata_error *start(struct sampling *sampling)
{
    struct state *state = sampling->state;
    struct profile *profile = sampling->profile;
    state->is_counting = strcmp(profile->metric.name, "samples") == 0;
    state->is_cpu = strcmp(profile->metric.name, "cpu") == 0;
    profile->weights_are_spans = !state->is_counting;
    profile->counter_count = state->is_cpu ? MAX_VARIANTS : 0;
    return NULL;
}

static unsigned classify(void *context, const struct schema *schema)
{
    enum { RUNTIME_INFORMATION = 187 };
    (void)context;
    if (schema->id == RUNTIME_INFORMATION &&
        (schema_is_from(schema, &CLR_PROVIDER) || schema_is_from(schema, &CLR_RUNDOWN_PROVIDER)))
        return RUNTIME_VERSION;
    return is_sample(schema) ? SAMPLE : SKIP;
}

static strata_error *add_for_one_round(struct sampling *sampling, struct last_sample *last)
{
    enum { USUAL_INTERVAL_NS = 1000000 };
    const vec_i64 *starts = &((struct state *)sampling->state)->round_starts;
    int64_t interval = sampling->trace->sample_interval_ns;
    last->sample.weight =
        last->round < starts->count ? starts->items[last->round] - starts->items[last->round - 1]
        : interval > 0 && interval <= 1000LL * USUAL_INTERVAL_NS ? interval
                                                                 : USUAL_INTERVAL_NS;
    return sampling_add(sampling, last->sample);
}

static strata_error *take_sample(struct sampling *sampling, struct pending_sample sample)
{
    struct state *state = sampling->state;
    TRY(vec_extend(&state->threads, sample.thread + 1, 0));
    struct last_sample *last = &state->threads.items[sample.thread];
    /* A round is over when a thread comes up again. */
    if (last->round == state->round_starts.count)
        TRY(vec_push(&state->round_starts, sample.time_ns));
    if (last->round && last->round + 1 == state->round_starts.count) {
        last->sample.weight = sample.time_ns - last->sample.time_ns;
        TRY(sampling_add(sampling, last->sample));
    } else if (last->round) {
        TRY(add_for_one_round(sampling, last));
    }
    *last = (struct last_sample){sample, state->round_starts.count};
    return NULL;
}

static strata_error *handle(void *context, const struct event *event, unsigned tag)
{
    enum { TAGGED_MANAGED = 2, VERSION_OFFSET = 12 };
    struct sampling *sampling = context;
    struct state *state = sampling->state;
    struct cursor in = event_cursor(event);
    if (tag == RUNTIME_VERSION) {
        cursor_skip(&in, VERSION_OFFSET);
        state->runtime_major_version = cursor_u16(&in);
        return NULL;
    }
    struct pending_sample sample;
    TRY(sample_at(sampling, event, &sample));
    sample.weight = 1;
    sample.variant = cursor_u32(&in) == TAGGED_MANAGED ? MANAGED : EXTERNAL;
    state->tagged[sample.variant]++;
    return state->is_counting ? sampling_add(sampling, sample) : take_sample(sampling, sample);
}

static strata_error *flush(struct sampling *sampling)
{
    struct state *state = sampling->state;
    for (size_t i = 0; i < state->threads.count; i++) {
        if (state->threads.items[i].round)
            TRY(add_for_one_round(sampling, &state->threads.items[i]));
    }
    return NULL;
}

static enum verdict judge(struct sampling *sampling, uint32_t stack)
{
    const struct profile *profile = sampling->profile;
    const struct frame *leaf = innermost_code(profile, stack);
    if (!leaf || leaf->flags & FRAME_UNRESOLVED)
        return UNNAMED;
    uint8_t *verdict =
        &((struct state *)sampling->state)->verdicts.items[leaf - profile->frames.items];
    if (*verdict == NOT_JUDGED)
        *verdict = is_managed_wait(profile_string(profile, leaf->name)) ? WAITING : MAYBE_RUNNING;
    return (enum verdict) * verdict;
}

static int64_t running_time(struct sampling *sampling, const struct sample *sample,
                            const int64_t *variants)
{
    const struct state *state = sampling->state;
    bool counts_external = !state->trusts_tags && judge(sampling, sample->stack) == MAYBE_RUNNING;
    return variants[MANAGED] + (counts_external ? variants[EXTERNAL] : 0);
}

static strata_error *note_method(struct sampling *sampling, const int64_t *external,
                                 int64_t managed)
{
    const struct state *state = sampling->state;
    struct notes *notes = &sampling->profile->notes;
    if (state->trusts_tags)
        return notes_add(
            notes, NOTE_ESTIMATED,
            "CPU time is estimated from samples of threads in managed code. It leaves "
            "out %.0f ms in native code or the runtime, where running and waiting look "
            "alike; --metric wall has that.",
            (double)external[MAYBE_RUNNING] * MS_PER_NS);
    TRY(notes_add(notes, NOTE_ESTIMATED,
                  "CPU time is an estimate: this runtime's samples do not say whether a thread was "
                  "running, so every thread counts as running unless it is in a known wait."));
    if (external[UNNAMED] * 100 <= managed + external[MAYBE_RUNNING])
        return NULL;
    return notes_add(notes, NOTE_ESTIMATED,
                     "%.0f ms in frames with no name may be running or waiting, and are left out; "
                     "--metric wall has them.",
                     (double)external[UNNAMED] * MS_PER_NS);
}

static strata_error *refine(struct sampling *sampling)
{
    enum { LAST_SOUND_VERSION = 8 };
    struct state *state = sampling->state;
    const struct profile *profile = sampling->profile;
    if (!state->is_cpu)
        return NULL;
    TRY(vec_extend(&state->verdicts, profile->frames.count, NOT_JUDGED));
    int64_t external[VERDICTS] = {0}, managed = 0;
    for (size_t i = 0; i < profile->samples.count; i++) {
        managed += profile->counts.items[i * MAX_VARIANTS + MANAGED];
        external[judge(sampling, profile->samples.items[i].stack)] +=
            profile->counts.items[i * MAX_VARIANTS + EXTERNAL];
    }
    /* Judged on the whole trace, so that a scope cannot change the method. */
    state->trusts_tags =
        (state->runtime_major_version && state->runtime_major_version <= LAST_SOUND_VERSION) ||
        state->tagged[MANAGED] * 100 > state->tagged[EXTERNAL];
    sampling_choose(sampling, running_time);
    return note_method(sampling, external, managed);
}

static void free_state(void *context)
{
    struct state *state = context;
    vec_free(&state->threads);
    vec_free(&state->round_starts);
    vec_free(&state->verdicts);
}

const struct sampler *eventpipe_sampler(const char *metric, const struct schema *schema)
{
    static const struct sampler sampler = {
        sizeof(struct state), false, start, classify, handle, flush, refine, free_state};
    bool is_mine = !strcmp(metric, "cpu") || !strcmp(metric, "wall") || !strcmp(metric, "samples");
    return is_mine && is_sample(schema) ? &sampler : NULL;
}
