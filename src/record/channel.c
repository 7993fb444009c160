#include "record/channel.h"

#include <errno.h>
#include <math.h>
#include <sys/signalfd.h>
#include <unistd.h>

strata_error *channel_open(struct channel *channel)
{
    channel->launch = (struct launch){.listener = -1, .reports = -1};
    port_init(&channel->port, -1);
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGINT);
    sigaddset(&wanted, SIGTERM);
    struct sigaction hang_up;
    if (sigaction(SIGHUP, NULL, &hang_up) == 0 && hang_up.sa_handler != SIG_IGN)
        sigaddset(&wanted, SIGHUP);
    /* Blocked, these two turn into errors of write(). */
    sigaddset(&wanted, SIGPIPE);
    sigaddset(&wanted, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &wanted, &channel->old_mask);
    channel->signals = signalfd(-1, &wanted, SFD_CLOEXEC | SFD_NONBLOCK);
    return channel->signals < 0 ? error_from_errno(errno, "cannot watch for signals") : NULL;
}

static void take_signals(struct channel *channel)
{
    /* timeout(1), for one, signals its child and then the child's group. */
    const double echo_seconds = 0.5;
    struct signalfd_siginfo signal_info;
    while (read(channel->signals, &signal_info, sizeof signal_info) == sizeof signal_info) {
        double now = monotonic_seconds();
        if (signal_info.ssi_signo == SIGPIPE || signal_info.ssi_signo == SIGXFSZ ||
            (channel->interruptions && now < channel->last_interruption + echo_seconds))
            continue;
        channel->interruptions++;
        channel->last_interruption = now;
    }
}

void channel_close(struct channel *channel)
{
    port_free(&channel->port);
    launch_close(&channel->launch);
    buffer_free(&channel->message);
    take_signals(channel);
    close_descriptor(&channel->signals);
    pthread_sigmask(SIG_SETMASK, &channel->old_mask, NULL);
}

strata_error *channel_launch(struct channel *channel, const char *const *words, bool diverts_output)
{
    const struct launch_request request = {words, channel->old_mask, diverts_output};
    channel->is_launched = true;
    TRY(launch_start(&channel->launch, &request, channel->arena));
    channel->port.listener = channel->launch.listener;
    return NULL;
}

static strata_error *wait_for(struct channel *channel, int connection, double deadline,
                              bool *ret_is_readable)
{
    enum { CONNECTION, SIGNALS, PROGRAM, CAPTURE };
    struct pollfd waits[] = {
        [CONNECTION] = {connection, POLLIN, 0},
        [SIGNALS] = {channel->signals, POLLIN, 0},
        [PROGRAM] = {channel->launch.has_ended ? -1 : channel->launch.reports, POLLIN, 0},
        [CAPTURE] = {channel->capture->bell, POLLIN, 0},
    };
    deadline = fmin(deadline, monotonic_seconds() + 0.1);
    TRY(port_serve(&channel->port, waits, COUNT_OF(waits), deadline));
    *ret_is_readable = waits[CONNECTION].revents;
    if (waits[SIGNALS].revents)
        take_signals(channel);
    if (waits[PROGRAM].revents)
        launch_read_report(&channel->launch);
    if (waits[CAPTURE].revents)
        capture_silence_bell(channel->capture);
    channel->tick(channel->context);
    return NULL;
}

strata_error *channel_wait(struct channel *channel, double deadline)
{
    bool is_readable;
    return wait_for(channel, -1, deadline, &is_readable);
}

/* Until `connection` is readable or, if it is -1, until the port has one from our runtime. */
static strata_error *await(struct channel *channel, int connection, double patience)
{
    double deadline = monotonic_seconds() + patience;
    uint64_t size = channel->capture->size;
    for (bool is_readable = false; connection < 0 ? channel->port.connection < 0 : !is_readable;) {
        if (channel->interruptions > channel->is_stopping)
            return error_new(STRATA_ERROR_CANCELLED, "interrupted while waiting for the runtime");
        if (connection < 0 && channel->capture->news & CAPTURE_ENDED)
            deadline = fmin(deadline, monotonic_seconds() + 1);
        if (size != channel->capture->size)
            deadline = monotonic_seconds() + patience;
        else if (monotonic_seconds() > deadline)
            return error_new(STRATA_ERROR_SYSTEM,
                             "the runtime does not answer; its process may be stopped or hung");
        size = channel->capture->size;
        TRY(wait_for(channel, connection, deadline, &is_readable));
    }
    return NULL;
}

static strata_error *call(struct channel *channel, double patience, struct ipc_reply *ret,
                          int *ret_connection)
{
    if (channel->is_launched) {
        TRY(await(channel, -1, patience));
        *ret_connection = channel->port.connection;
        channel->port.connection = -1;
    } else {
        TRY(target_connect(&channel->target, ret_connection));
    }
    TRY(ipc_send(*ret_connection, &channel->message));
    TRY(await(channel, *ret_connection, patience));
    return ipc_receive(*ret_connection, ret);
}

strata_error *channel_call(struct channel *channel, double patience, struct ipc_reply *ret,
                           int *ret_connection)
{
    int connection = -1;
    strata_error *error = call(channel, patience, ret, &connection);
    if (error || ret->failure || !ret_connection)
        close_descriptor(&connection);
    if (ret_connection)
        *ret_connection = connection;
    return error;
}
