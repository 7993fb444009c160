/* Running a program so that its .NET processes wait at start-up for strata's port.
 *
 *     strata -> keeper -> the program -> its children
 *
 * Descendants inherit the port's path and may start .NET long after strata has ended or been
 * killed; with nobody at the port they would hang. So a keeper process starts the program, adopts
 * its orphans, and takes over the port when strata goes. It ends with the last descendant, and
 * removes the port's folder. */
#ifndef STRATA_RECORD_LAUNCH_H
#define STRATA_RECORD_LAUNCH_H

#include <signal.h>

#include "base/arena.h"

struct launch_request {
    const char *const *words; /* ends with NULL */
    sigset_t signal_mask;     /* for the program */
    bool diverts_output;      /* its standard output goes to standard error */
};

struct launch {
    const char *folder; /* holds the port; the keeper empties and removes it */
    int listener;
    int reports; /* becomes readable when the program ends: call launch_read_report() then */
    uint32_t keeper, pid;

    bool has_ended;
    bool has_descendants; /* some outlive the program */
    int exit_status;      /* as a shell gives it: 128 + a signal, 127 if it was not found */
};

/* Call it before any thread exists, and close the launch even if it fails. The program starts
 * with SIGINT ignored, so that Ctrl-C cannot end it before its rundown. */
MUST_CHECK strata_error *launch_start(struct launch *launch, const struct launch_request *request,
                                      struct arena *arena);
void launch_read_report(struct launch *launch);
/* Sends a signal to the program and to its descendants that share our process group, which are
 * those that Ctrl-C would have reached. */
void launch_signal(const struct launch *launch, int signal_number);
void launch_close(struct launch *launch);

#endif
