#include "record/program.h"

#include <math.h>
#include <unistd.h>

#include "base/text.h"

/* Whether this command of the SDK is a way to start something else. */
static bool starts_others(const char *command)
{
    static const char *const commands[] = {"run", "test", "vstest", "watch", "tool", "dnx"};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (strcmp(command, commands[i]) == 0)
            return true;
    }
    return text_ends_with_nocase(bytes_of(command), ".cs");
}

static bool is_wanted(const struct program *program, const struct live_process *process)
{
    if (program->request->process)
        return live_process_is_called(process, program->request->process);
    if (!live_process_is_sdk(process))
        return true;
    const char *command = live_process_sdk_command(process);
    return process->pid == program->channel->launch.pid && !(command && starts_others(command));
}

/* Only for messages, so running out of memory merely shortens them. */
static void pass_over(struct program *program, const struct live_process *process)
{
    uint32_t id = NO_INDEX;
    strata_error_free(strset_intern(&program->passed_over, bytes_of(process->name), &id));
    if (id != NO_INDEX && !live_process_is_sdk(process) && !program->others++)
        program->first_other = strset_text(&program->passed_over, id);
}

static bool choose(void *context, uint32_t pid)
{
    struct program *program = context;
    struct channel *channel = program->channel;
    struct arena scratch = {0};
    struct live_process process;
    bool is_chosen = false;
    if (live_process_read(pid, &scratch, &process) &&
        live_process_descends_from(&process, channel->launch.keeper)) {
        is_chosen = !channel->port.has_chosen && is_wanted(program, &process) &&
                    live_process_read(pid, channel->arena, &channel->target.process);
        if (!is_chosen)
            pass_over(program, &process);
    }
    arena_free(&scratch);
    return is_chosen;
}

static strata_error *check_own_environment(void)
{
    struct arena scratch = {0};
    struct live_process self;
    const char *name =
        live_process_read((uint32_t)getpid(), &scratch, &self) ? diagnostics_switch(&self) : NULL;
    arena_free(&scratch);
    if (!name)
        return NULL;
    return error_new(STRATA_ERROR_SYSTEM,
                     "diagnostics are switched off by %s=0, which the program would inherit; put "
                     "%s=1 before strata",
                     name, name);
}

static strata_error *explain_absence(const struct program *program)
{
    const char *word = program->request->program[0];
    size_t count = strset_count(&program->passed_over);
    if (!count)
        return error_new(STRATA_ERROR_SYSTEM,
                         "nothing was recorded: %s started no .NET process that strata could "
                         "reach, which takes .NET 5 or later with diagnostics on",
                         word);
    struct buffer names = {0};
    for (uint32_t i = 0; i < count; i++)
        buffer_printf(&names, "%s%s", i ? ", " : "", strset_text(&program->passed_over, i));
    strata_error *error = error_new(
        STRATA_ERROR_SYSTEM, "nothing was recorded: %s started %s; -p NAME chooses among %s", word,
        program->request->process ? "no .NET process of that name" : "only tools of the SDK",
        buffer_string(&names));
    buffer_free(&names);
    return error;
}

strata_error *program_start(struct program *program)
{
    /* For a script that starts .NET in the background and ends at once. Waiting for all
     * descendants is no option: build servers stay for many minutes. */
    const double grace_seconds = 2;
    struct channel *channel = program->channel;
    TRY(check_own_environment());
    channel->port.choose = choose;
    channel->port.context = program;
    TRY(channel_launch(channel, program->request->program, program->request->diverts_output));
    for (double deadline = INFINITY; !channel->port.has_chosen;) {
        if (channel->interruptions)
            return error_new(STRATA_ERROR_CANCELLED, "interrupted before any recording began");
        if (channel->launch.has_ended && isinf(deadline))
            deadline = monotonic_seconds() + (channel->launch.has_descendants ? grace_seconds : 0);
        if (monotonic_seconds() >= deadline)
            return explain_absence(program);
        TRY(channel_wait(channel, deadline));
    }
    return NULL;
}

static strata_error *end_program(struct channel *channel)
{
    enum { GRACE_SECONDS = 10 };
    unsigned interruptions = channel->interruptions;
    double deadline = monotonic_seconds() + GRACE_SECONDS;
    launch_signal(&channel->launch, SIGTERM);
    while (!channel->launch.has_ended) {
        if (monotonic_seconds() > deadline || channel->interruptions > interruptions)
            launch_signal(&channel->launch, SIGKILL);
        TRY(channel_wait(channel, INFINITY));
    }
    return NULL;
}

static strata_error *finish(struct program *program, bool may_run_on, struct notes *notes,
                            int *ret_exit_status)
{
    struct channel *channel = program->channel;
    const struct launch *launch = &channel->launch;
    if (!channel->port.has_chosen)
        channel->port.choose = NULL;
    while (launch->pid && may_run_on && !launch->has_ended && !channel->interruptions)
        TRY(channel_wait(channel, INFINITY));
    bool was_running = launch->pid && !launch->has_ended;
    /* The recorded process may have outlived the script that started it. */
    if (was_running || (channel->port.has_chosen && !may_run_on))
        TRY(end_program(channel));
    *ret_exit_status = launch->exit_status;
    if (was_running && (*ret_exit_status == 128 + SIGTERM || *ret_exit_status == 128 + SIGKILL))
        *ret_exit_status = 0;
    if (!program->others || !channel->capture->size || program->request->process)
        return NULL;
    return notes_add(notes, NOTE_INFO,
                     "The program started %zu more .NET process%s, which ran unrecorded. To "
                     "record one instead, name it before the --, as in -p %s.",
                     program->others, program->others == 1 ? "" : "es", program->first_other);
}

strata_error *program_finish(struct program *program, bool may_run_on, struct notes *notes,
                             int *ret_exit_status)
{
    strata_error *error = finish(program, may_run_on, notes, ret_exit_status);
    program->channel->port.choose = NULL;
    strset_free(&program->passed_over);
    return error;
}
