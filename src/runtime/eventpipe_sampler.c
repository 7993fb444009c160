/* cpu, wall and samples from the .NET runtime's own sampler, which visits every managed thread,
 * running or not, in rounds that are meant to be a millisecond apart but stretch under load.
 *
 * A sample weighs the time to its thread's next one. A thread with no managed frames is not
 * sampled, so where a thread misses rounds, its sample weighs one round only.
 *
 * Each sample is tagged Managed or External. Managed means running. External means waiting, or
 * running native code; and from .NET 9 to early 10 it is put on nearly everything.
 *
 * A thread that waits for a processor is tagged like one that has it. So when a round finds more
 * running threads than the machine has processors, they share those equally.
 *
 * The sampler stands still while a collection has the threads suspended, and so do they. That time
 * is taken off cpu, as is most of any other long gap between rounds. */
#include "model/providers.h"
#include "runtime/managed_waits.h"
#include "runtime/sampling.h"

enum tag { SKIP, SAMPLE, RUNTIME_VERSION, SUSPEND_START, SUSPEND_STOP, RESTART_STOP };
enum variant { MANAGED, EXTERNAL, VARIANTS };
enum verdict { NOT_JUDGED, WAITING, UNNAMED, MAYBE_RUNNING, POLLING, VERDICTS };

enum pause_step { NOT_PAUSING, SUSPENDING, PAUSING };

struct last_sample {
    int64_t paused_ns; /* the state's, when it was taken */
    enum pause_step pause_step;
    struct pending_sample sample;
    size_t round; /* counted from 1; 0 if the thread has had no sample */
};

struct round {
    int64_t start_ns;
    uint32_t managed_threads;
};

struct state {
    bool is_counting, is_cpu;
    VEC(struct last_sample) threads;
    VEC(struct round) rounds;
    bool has_shared_processors;
    bool has_sound_version;
    int64_t paused_ns, paused_since_ns; /* the latter while `pausing_threads` */
    uint32_t pausing_threads;
    double typical_ns;
    bool has_pauses;
    uint64_t tagged[2];
    VEC(uint8_t) frame_verdicts, stack_verdicts;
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
    profile->counter_count = state->is_cpu ? VARIANTS : 0;
    return NULL;
}

static unsigned classify(void *context, const struct schema *schema)
{
    enum { RUNTIME_INFORMATION = 187 };
    const struct state *state = ((struct sampling *)context)->state;
    static const uint8_t suspensions[] = {
        [3] = RESTART_STOP, [8] = SUSPEND_STOP, [9] = SUSPEND_START};
    if (state->is_cpu && schema->id < sizeof suspensions && schema_is_from(schema, &CLR_PROVIDER))
        return suspensions[schema->id];
    if (schema->id == RUNTIME_INFORMATION &&
        (schema_is_from(schema, &CLR_PROVIDER) || schema_is_from(schema, &CLR_RUNDOWN_PROVIDER)))
        return RUNTIME_VERSION;
    return is_sample(schema) ? SAMPLE : SKIP;
}

static int64_t round_length(const struct sampling *sampling, size_t round)
{
    enum { USUAL_INTERVAL_NS = 1000000, LONGEST_INTERVAL_NS = 1000000000 };
    const struct state *state = sampling->state;
    if (round < state->rounds.count)
        return state->rounds.items[round].start_ns - state->rounds.items[round - 1].start_ns;
    int64_t interval = sampling->trace->sample_interval_ns;
    return interval > 0 && interval <= LONGEST_INTERVAL_NS ? interval : USUAL_INTERVAL_NS;
}

static int64_t paused_by(const struct state *state, int64_t now_ns)
{
    return state->paused_ns + (state->pausing_threads ? now_ns - state->paused_since_ns : 0);
}

/* A gap far beyond the usual is a pause that the trace has no events for, or a stopped process. */
static int64_t running_part(struct state *state, int64_t ns, int64_t paused_ns)
{
    const double least_gap_ns = 50e6;
    double longest = MAX(least_gap_ns, 10 * state->typical_ns);
    double running = MIN(MAX((double)ns - (double)paused_ns, 0), longest);
    state->typical_ns += (running - state->typical_ns) / 64;
    return (int64_t)(running + 0.5);
}

static strata_error *add_lasting(struct sampling *sampling, struct last_sample *last, int64_t ns)
{
    struct state *state = sampling->state;
    if (state->is_cpu) {
        int64_t whole = ns;
        ns = running_part(state, ns, paused_by(state, last->sample.time_ns + ns) - last->paused_ns);
        state->has_pauses |= ns < whole && last->sample.variant == MANAGED;
    }
    uint32_t running = state->rounds.items[last->round - 1].managed_threads;
    uint32_t processors = sampling->trace->cpu_count;
    bool shares =
        state->is_cpu && last->sample.variant == MANAGED && processors && running > processors;
    state->has_shared_processors |= shares;
    last->sample.weight = shares ? ns / running * processors : ns;
    return sampling_add(sampling, &last->sample);
}

static strata_error *take_sample(struct sampling *sampling, struct pending_sample sample)
{
    struct state *state = sampling->state;
    TRY(vec_extend(&state->threads, sample.thread + 1, 0));
    struct last_sample *last = &state->threads.items[sample.thread];
    /* A round is over when a thread comes up again. */
    if (last->round == state->rounds.count)
        TRY(vec_push(&state->rounds, (struct round){sample.time_ns, 0}));
    vec_last(&state->rounds).managed_threads += sample.variant == MANAGED;
    if (last->round)
        TRY(add_lasting(sampling, last,
                        last->round + 1 == state->rounds.count
                            ? sample.time_ns - last->sample.time_ns
                            : round_length(sampling, last->round)));
    last->sample = sample;
    if (sample.ticket < sampling->profile->stacks.count)
        __builtin_prefetch(&sampling->profile->stacks.items[sample.ticket]);
    last->round = state->rounds.count;
    last->paused_ns = paused_by(state, sample.time_ns);
    return NULL;
}

static strata_error *follow_pause(struct sampling *sampling, const struct event *event,
                                  enum tag tag)
{
    enum { FOR_GC = 1, FOR_GC_PREPARATION = 6 };
    struct state *state = sampling->state;
    struct cursor in = event_cursor(event);
    uint16_t reason = cursor_u16(&in);
    uint32_t thread;
    TRY(tracker_thread_of(&sampling->stacks.tracker, event, &thread));
    TRY(vec_extend(&state->threads, thread + 1, 0));
    enum pause_step *step = &state->threads.items[thread].pause_step;
    int64_t now_ns = trace_ns(sampling->trace, event->ticks);
    state->paused_ns = paused_by(state, now_ns);
    state->paused_since_ns = now_ns;
    state->pausing_threads -= *step == PAUSING;
    if (tag == SUSPEND_START)
        *step = reason == FOR_GC || reason == FOR_GC_PREPARATION ? SUSPENDING : NOT_PAUSING;
    else
        *step = tag == SUSPEND_STOP && *step == SUSPENDING ? PAUSING : NOT_PAUSING;
    state->pausing_threads += *step == PAUSING;
    return NULL;
}

/* The tags are wrong from .NET 9 on; 10.0.12 is the earliest build seen to have them right again.
 */
static bool is_sound_version(struct cursor in)
{
    cursor_skip(&in, 4);
    uint16_t major = cursor_u16(&in), minor = cursor_u16(&in), build = cursor_u16(&in);
    return !in.failed && (major <= 8 || major > 10 || (major == 10 && (minor || build >= 12)));
}

static strata_error *handle(void *context, const struct event *event, unsigned tag)
{
    enum { TAGGED_MANAGED = 2 };
    struct sampling *sampling = context;
    struct state *state = sampling->state;
    struct cursor in = event_cursor(event);
    if (tag == RUNTIME_VERSION) {
        state->has_sound_version = is_sound_version(in);
        return NULL;
    }
    if (tag != SAMPLE)
        return follow_pause(sampling, event, (enum tag)tag);
    struct pending_sample sample;
    TRY(sample_at(sampling, event, &sample));
    sample.weight = 1;
    sample.variant = cursor_u32(&in) == TAGGED_MANAGED ? MANAGED : EXTERNAL;
    state->tagged[sample.variant]++;
    return state->is_counting ? sampling_add(sampling, &sample) : take_sample(sampling, sample);
}

static strata_error *flush(struct sampling *sampling)
{
    struct state *state = sampling->state;
    for (size_t i = 0; i < state->threads.count; i++) {
        struct last_sample *last = &state->threads.items[i];
        if (last->round)
            TRY(add_lasting(sampling, last, round_length(sampling, last->round)));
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
        &((struct state *)sampling->state)->frame_verdicts.items[leaf - profile->frames.items];
    if (*verdict == NOT_JUDGED) {
        const char *name = profile_string(profile, leaf->name);
        *verdict = is_managed_wait(name)      ? WAITING
                   : is_suspension_poll(name) ? POLLING
                                              : MAYBE_RUNNING;
    }
    return (enum verdict) * verdict;
}

/* Polling frames are dropped, since the time belongs to the code that was stopped there. These
 * stacks have no children to upset. */
static strata_error *judge_stacks(struct sampling *sampling)
{
    struct state *state = sampling->state;
    struct profile *profile = sampling->profile;
    TRY(vec_extend(&state->frame_verdicts, profile->frames.count, NOT_JUDGED));
    TRY(vec_extend(&state->stack_verdicts, profile->stacks.count, NOT_JUDGED));
    for (uint32_t stack = 0; stack < profile->stacks.count; stack++) {
        enum verdict verdict;
        while ((verdict = judge(sampling, stack)) == POLLING &&
               profile->stacks.items[stack].depth > 1)
            profile->stacks.items[stack].depth--;
        state->stack_verdicts.items[stack] = (uint8_t)verdict;
    }
    return NULL;
}

static int64_t running_time(struct sampling *sampling, const struct sample *sample,
                            const int64_t *variants)
{
    const struct state *state = sampling->state;
    enum verdict verdict = state->stack_verdicts.items[sample->stack];
    /* Later .NET 10 tags a thread Managed if it merely wakes while the sampler is looking. */
    if (verdict == WAITING)
        return 0;
    return variants[MANAGED] +
           (!state->trusts_tags && verdict == MAYBE_RUNNING ? variants[EXTERNAL] : 0);
}

static strata_error *note_method(struct sampling *sampling, const int64_t *external,
                                 int64_t managed)
{
    const struct state *state = sampling->state;
    struct notes *notes = &sampling->profile->notes;
    if (state->has_shared_processors)
        TRY(notes_add(notes, NOTE_ESTIMATED,
                      "At times more threads were ready to run than the machine's %u processors; "
                      "they are taken to have shared them equally.",
                      sampling->trace->cpu_count));
    if (state->has_pauses)
        TRY(notes_add(notes, NOTE_ESTIMATED,
                      "Pauses in which no thread was sampled are left out, and with them the work "
                      "of the garbage collector; `strata gc` has that."));
    if (state->trusts_tags)
        return notes_add(
            notes, NOTE_ESTIMATED,
            "CPU time is estimated from samples of threads in managed code. It leaves "
            "out %.0f ms in native code or the runtime, where running and waiting look "
            "alike; --metric wall has that.",
            (double)external[MAYBE_RUNNING] * MS_PER_NS);
    TRY(notes_add(notes, NOTE_ESTIMATED,
                  "CPU time is an estimate: this runtime's samples do not say whether a thread was "
                  "running, so every thread counts as running unless it is in a known wait, even "
                  "if it had no processor."));
    if (external[UNNAMED] * 100 <= managed + external[MAYBE_RUNNING])
        return NULL;
    return notes_add(notes, NOTE_ESTIMATED,
                     "%.0f ms in frames with no name may be running or waiting, and are left out; "
                     "--metric wall has them.",
                     (double)external[UNNAMED] * MS_PER_NS);
}

static strata_error *refine(struct sampling *sampling)
{
    struct state *state = sampling->state;
    const struct profile *profile = sampling->profile;
    if (!state->is_cpu)
        return NULL;
    TRY(judge_stacks(sampling));
    int64_t external[VERDICTS] = {0}, managed = 0;
    for (size_t i = 0; i < profile->samples.count; i++) {
        managed += profile->counts.items[i * VARIANTS + MANAGED];
        external[state->stack_verdicts.items[profile->samples.items[i].stack]] +=
            profile->counts.items[i * VARIANTS + EXTERNAL];
    }
    /* Judged on the whole trace, so that a scope cannot change the method. */
    state->trusts_tags =
        state->has_sound_version || state->tagged[MANAGED] * 100 > state->tagged[EXTERNAL];
    sampling_choose(sampling, running_time);
    return note_method(sampling, external, managed);
}

static void free_state(void *context)
{
    struct state *state = context;
    vec_free(&state->threads);
    vec_free(&state->rounds);
    vec_free(&state->frame_verdicts);
    vec_free(&state->stack_verdicts);
}

static bool is_fed_by(const char *metric, const struct schema *schema)
{
    (void)metric;
    return is_sample(schema);
}

const struct sampler eventpipe_sampler = {
    .metrics = {"cpu", "wall", "samples"},
    .is_fed_by = is_fed_by,
    .state_size = sizeof(struct state),
    .start = start,
    .classify = classify,
    .handle = handle,
    .flush = flush,
    .refine = refine,
    .free_state = free_state,
};
