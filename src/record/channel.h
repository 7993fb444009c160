/* The way to one runtime, whether strata attached to it or launched it, and the one place where a
 * recording waits. Every wait also serves the port, notices signals and the program's end, and
 * lets the caller show progress. */
#ifndef STRATA_RECORD_CHANNEL_H
#define STRATA_RECORD_CHANNEL_H

#include "record/capture.h"
#include "record/launch.h"
#include "record/port.h"
#include "record/target.h"

/* Seconds in which a live runtime answers any command that involves no collection. */
enum { CHANNEL_PATIENCE = 30 };

/* Must not move while open. */
struct channel {
    struct target target;
    bool is_launched;
    struct launch launch;
    struct port port;
    struct capture *capture;
    struct buffer message; /* the next command: fill it with record/ipc.h */

    void (*tick)(void *context);
    void *context;
    struct arena *arena;

    int signals;
    sigset_t old_mask;
    unsigned interruptions; /* signals that ask to stop; those that come together count once */
    double last_interruption;
    bool is_stopping; /* the first interruption is being obeyed, so only a second cancels */
};

/* Set `capture`, `tick`, `context` and `arena` first. Close it even if this fails. */
MUST_CHECK strata_error *channel_open(struct channel *channel);
void channel_close(struct channel *channel);

MUST_CHECK strata_error *channel_launch(struct channel *channel, const char *const *words,
                                        bool diverts_output);

/* Returns when anything has happened, at `deadline`, or after a tenth of a second. */
MUST_CHECK strata_error *channel_wait(struct channel *channel, double deadline);
/* Sends `message` and waits for the reply, for as long as the trace grows and `patience` seconds
 * more. The connection is closed, unless `ret_connection` asks for it. */
MUST_CHECK strata_error *channel_call(struct channel *channel, double patience,
                                      struct ipc_reply *ret, int *ret_connection);

#endif
