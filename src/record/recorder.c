#include "record/recorder.h"

#include <ctype.h>
#include <math.h>
#include <time.h>
#include <unistd.h>

#include "record/pin_profiler.h"
#include "record/program.h"

/* A collection of a huge heap, or a rundown's preparation, may be silent for this long. */
enum { LONG_PATIENCE = 600 };

struct recorder {
    const struct recording_request *request;
    struct recording *recording;
    struct notes *notes;
    struct channel channel;
    struct capture capture;
    struct capture trigger; /* of the session that forces a snapshot */
    uint64_t session, trigger_session;
    int profiler_lock;
    double start;
};

static void show_progress(void *context)
{
    struct recorder *recorder = context;
    struct recording *recording = recorder->recording;
    const struct live_process *process = &recorder->channel.target.process;
    recording->name = process->name;
    recording->pid = process->pid ? process->pid : process->inner_pid;
    recording->size = recorder->capture.size;
    if (recording->stage == STAGE_RECORDING || recording->stage == STAGE_SNAPSHOT)
        recording->seconds = monotonic_seconds() - recorder->start;
    recorder->request->progress(recorder->request->context, recording);
}

static void enter_stage(struct recorder *recorder, enum recording_stage stage)
{
    show_progress(recorder);
    recorder->recording->stage = stage;
    show_progress(recorder);
}

static strata_error *open_file(struct recorder *recorder, const char *path)
{
    recorder->recording->path = path;
    return capture_open(&recorder->capture, path);
}

static strata_error *open_default_file(struct recorder *recorder)
{
    struct arena *arena = &recorder->recording->arena;
    const char *name = recorder->channel.target.process.name;
    char moment[32];
    struct tm parts;
    time_t now = time(NULL);
    strftime(moment, sizeof moment, "%Y%m%d-%H%M%S", localtime_r(&now, &parts));
    char *stem = arena_printf(arena, "%.100s-%s%s", name && *name ? name : "dotnet", moment,
                              recorder->request->profiles & RECORD_HEAP ? "-heap" : "");
    TRY(allocated(stem));
    /* The name is the target's to choose, and will be typed into a shell. */
    for (char *at = stem; *at; at++) {
        if (!isalnum((unsigned char)*at) && (at == stem || !strchr(".-", *at)))
            *at = '_';
    }
    const char *path = arena_printf(arena, "%s.nettrace", stem);
    for (unsigned copy = 2; path && access(path, F_OK) == 0; copy++)
        path = arena_printf(arena, "%s-%u.nettrace", stem, copy);
    TRY(allocated(path));
    return open_file(recorder, path);
}

static strata_error *start_session(struct recorder *recorder, double patience,
                                   struct capture *capture, uint64_t *ret)
{
    struct ipc_reply reply;
    int connection;
    TRY(channel_call(&recorder->channel, patience, &reply, &connection));
    if (reply.failure == IPC_UNKNOWN_COMMAND)
        return error_unsupported("the runtime is too old; attaching needs .NET Core 3.1 or later");
    if (reply.failure)
        return error_new(STRATA_ERROR_SYSTEM, "the runtime refused the session with error 0x%08X",
                         reply.failure);
    *ret = reply.session;
    return capture_start(capture, connection);
}

static strata_error *stop_session(struct recorder *recorder, uint64_t session)
{
    struct ipc_reply reply;
    ipc_stop_session(&recorder->channel.message, session);
    TRY(channel_call(&recorder->channel, LONG_PATIENCE, &reply, NULL));
    if (reply.failure)
        return error_new(STRATA_ERROR_SYSTEM, "the runtime refused to stop with error 0x%08X",
                         reply.failure);
    return NULL;
}

static strata_error *prepare_for_pins(struct recorder *recorder)
{
    TRY(pin_profiler_load(&recorder->channel, recorder->notes, &recorder->profiler_lock));
    if (recorder->channel.is_launched)
        return NULL;
    return notes_add(recorder->notes, NOTE_NOT_RECORDED,
                     "The runtime logs each allocation only when asked from its start, so "
                     "allocated_at will be missing, as will pinned_at for earlier pins. `strata "
                     "record --profile pins -- COMMAND` gives both.");
}

static strata_error *begin(struct recorder *recorder)
{
    const struct recording_request *request = recorder->request;
    struct channel *channel = &recorder->channel;
    if (!request->path)
        TRY(open_default_file(recorder));
    if (request->profiles & RECORD_PINS)
        TRY(prepare_for_pins(recorder));
    ipc_start_session(&channel->message, request->providers, request->buffer_mb, true);
    TRY(start_session(recorder, CHANNEL_PATIENCE, &recorder->capture, &recorder->session));
    /* From here on there is a session to stop properly, even if a signal has come. */
    channel->is_stopping = true;
    recorder->start = monotonic_seconds();
    enter_stage(recorder, request->profiles & RECORD_HEAP ? STAGE_SNAPSHOT : STAGE_RECORDING);
    /* A process that we attach to may be waiting for a tracer too. To others this is nothing. */
    struct ipc_reply reply;
    ipc_resume(&channel->message);
    return channel_call(channel, CHANNEL_PATIENCE, &reply, NULL);
}

static strata_error *await_stop(struct recorder *recorder, enum stop_cause *ret)
{
    const struct recording_request *request = recorder->request;
    double deadline = request->seconds > 0 ? recorder->start + request->seconds : INFINITY;
    for (;;) {
        unsigned news = recorder->capture.news;
        if (news & CAPTURE_ENDED)
            *ret = STOP_TARGET_ENDED;
        else if (news & (CAPTURE_CANNOT_WRITE | CAPTURE_DISK_LOW))
            *ret = STOP_DISK;
        else if (request->profiles & RECORD_HEAP)
            *ret = STOP_SNAPSHOT_TAKEN;
        else if (news & CAPTURE_SAW_EVENT)
            *ret = STOP_EVENT;
        else if (news & CAPTURE_REACHED_SIZE)
            *ret = STOP_SIZE;
        else if (recorder->channel.interruptions)
            *ret = STOP_SIGNAL;
        else if (monotonic_seconds() >= deadline)
            *ret = STOP_DURATION;
        else {
            TRY(channel_wait(&recorder->channel, deadline));
            continue;
        }
        return NULL;
    }
}

/* The runtime collects while it starts a session with the right keyword, and streams nothing of
 * that session until it is done. Asked from a second session, it streams the heap to the first
 * as it goes, instead of holding all of it in the target's memory. */
static strata_error *force_snapshot(struct recorder *recorder)
{
    struct providers providers = {0};
    strata_error *error = providers_add_snapshot_trigger(&providers);
    ipc_start_session(&recorder->channel.message, &providers, 1, false);
    providers_free(&providers);
    TRY(error);
    enter_stage(recorder, STAGE_SNAPSHOT);
    return start_session(recorder, LONG_PATIENCE, &recorder->trigger, &recorder->trigger_session);
}

static strata_error *stop(struct recorder *recorder)
{
    if (recorder->request->profiles & (RECORD_PINS | RECORD_HEAP) &&
        recorder->recording->cause != STOP_DISK)
        TRY(force_snapshot(recorder));
    enter_stage(recorder, STAGE_RUNDOWN);
    /* In the other order, runtimes before 9 would take a second snapshot. */
    TRY(stop_session(recorder, recorder->session));
    return recorder->trigger.is_running ? stop_session(recorder, recorder->trigger_session) : NULL;
}

static strata_error *await_end(struct recorder *recorder, double patience)
{
    double deadline = monotonic_seconds() + patience;
    for (uint64_t size = 0; !(recorder->capture.news & CAPTURE_ENDED);) {
        if (size != recorder->capture.size)
            deadline = monotonic_seconds() + patience;
        else if (monotonic_seconds() > deadline)
            return error_new(STRATA_ERROR_SYSTEM, "the runtime did not end its trace");
        if (recorder->channel.interruptions > 1)
            return error_new(STRATA_ERROR_CANCELLED, "interrupted before the trace ended");
        size = recorder->capture.size;
        TRY(channel_wait(&recorder->channel, deadline));
    }
    return NULL;
}

static strata_error *trace(struct recorder *recorder)
{
    enum stop_cause *cause = &recorder->recording->cause;
    strata_error *error = begin(recorder);
    if (!error)
        error = await_stop(recorder, cause);
    if (!error && *cause != STOP_TARGET_ENDED)
        error = stop(recorder);
    if (!error)
        return await_end(recorder, CHANNEL_PATIENCE);
    if (!recorder->capture.is_running || !error_is(error, STRATA_ERROR_SYSTEM))
        return error;
    /* A command fails when the target ends under it, and then the trace ends too. */
    strata_error *still_open = await_end(recorder, 2);
    if (still_open)
        return error_first(error, still_open);
    strata_error_free(error);
    *cause = STOP_TARGET_ENDED;
    return NULL;
}

static strata_error *find_and_trace(struct recorder *recorder, struct program *program)
{
    const struct recording_request *request = recorder->request;
    struct channel *channel = &recorder->channel;
    TRY(channel_open(channel));
    if (request->path)
        TRY(open_file(recorder, request->path));
    if (request->program) {
        TRY(program_start(program));
    } else if (request->socket) {
        channel->target.socket = request->socket;
        TRY(target_identify(&channel->target, channel->arena));
    } else {
        TRY(target_find(request->process, channel->arena, &channel->target));
    }
    return trace(recorder);
}

strata_error *record(const struct recording_request *request, struct notes *notes,
                     struct recording *ret)
{
    *ret = (struct recording){0};
    struct recorder recorder = {
        .request = request,
        .recording = ret,
        .notes = notes,
        .channel = {.capture = &recorder.capture,
                    .tick = show_progress,
                    .context = &recorder,
                    .arena = &ret->arena},
        .profiler_lock = -1,
    };
    struct program program = {.channel = &recorder.channel, .request = request};
    capture_init(&recorder.capture);
    capture_init(&recorder.trigger);
    recorder.capture.most_bytes = request->most_bytes;
    recorder.capture.until = request->until;

    strata_error *error = find_and_trace(&recorder, &program);
    /* A failure to write is the first thing to know, and may be why the rest went wrong. */
    error = error_first(capture_finish(&recorder.capture), error);
    error = error_first(error, capture_finish(&recorder.trigger));
    close_descriptor(&recorder.profiler_lock);
    enter_stage(&recorder, STAGE_FINISHED);
    if (!error && !request->program && !recorder.capture.size)
        error = error_new(STRATA_ERROR_SYSTEM,
                          "nothing was recorded: the process ended before its trace began");
    if (!error && ret->cause == STOP_DISK)
        error = error_new(STRATA_ERROR_SYSTEM, "stopped early because the disk is almost full");
    if (!error && request->until && !(recorder.capture.news & CAPTURE_SAW_EVENT))
        error = notes_add(notes, NOTE_INFO, "No event matched --until %s.", request->until);

    bool may_run_on = (!error || ret->cause == STOP_DISK) &&
                      (ret->cause == STOP_TARGET_ENDED || request->waits_for_program);
    if (request->program)
        error = error_first(error, program_finish(&program, may_run_on, notes, &ret->exit_status));
    channel_close(&recorder.channel);
    return error;
}
