/* Reading the events of a trace: open it, subscribe to events by name, and read. */
#ifndef STRATA_TRACE_H
#define STRATA_TRACE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "strata/error.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct strata_trace strata_trace;
/* An event, and all that is got from it, is good only until its callback returns. */
typedef struct strata_event strata_event;

/* Any file that `strata events` reads. `*ret` is NULL on failure. */
STRATA_API strata_error *strata_trace_open(const char *path, strata_trace **ret);
/* Accepts NULL. Not from a callback. */
STRATA_API void strata_trace_close(strata_trace *trace);

/* An option of `strata events`, without its dashes: "process", "thread", "start", "end", "after",
 * "until", "frames", "manifest", "symbols", "strict" or "jobs". `value` is NULL for a switch. */
STRATA_API strata_error *strata_trace_set(strata_trace *trace, const char *option,
                                          const char *value);

typedef void strata_callback(strata_event *event, void *context);

enum strata_subscription_flags {
    STRATA_WITH_STACKS = 1, /* takes a further pass over the file */
};

/* `pattern` is as for `--event`: "MyApp" for a whole provider, or "MyApp/Request*". An event goes
 * to each subscription that it matches, in the order in which they were made. */
STRATA_API strata_error *strata_trace_subscribe(strata_trace *trace, const char *pattern,
                                                unsigned flags, strata_callback *callback,
                                                void *context);

/* Calls back in time order, on this thread. Each call reads from the start. */
STRATA_API strata_error *strata_trace_read(strata_trace *trace);
/* From a callback: no further one is made, and strata_trace_read() succeeds. */
STRATA_API void strata_trace_stop(strata_trace *trace);

/* Notes on the data, such as lost events, from the reads so far. Kinds are as in JSON output.
 * NULL for an index past the last. */
STRATA_API size_t strata_trace_note_count(const strata_trace *trace);
STRATA_API const char *strata_trace_note_kind(const strata_trace *trace, size_t index);
STRATA_API const char *strata_trace_note(const strata_trace *trace, size_t index);

STRATA_API const char *strata_event_provider(const strata_event *event);
STRATA_API const char *strata_event_name(const strata_event *event);
/* From the start of the trace. */
STRATA_API double strata_event_time_ms(const strata_event *event);
/* These three give -1 where the event has none. */
STRATA_API int64_t strata_event_id(const strata_event *event);
STRATA_API int64_t strata_event_pid(const strata_event *event);
STRATA_API int64_t strata_event_tid(const strata_event *event);
STRATA_API const void *strata_event_payload(const strata_event *event, size_t *size);

/* The fields at the top level. A payload that cannot be decoded has only "_bytes". */
STRATA_API size_t strata_event_field_count(strata_event *event);
/* NULL for an index past the last. */
STRATA_API const char *strata_event_field_name(strata_event *event, size_t index);

/* A path is a field's name, and may go on into it: "pos.x", "sizes[2]". These give false, and
 * leave `*ret` as it is, if there is no such field, or it is no number that the type can hold.
 * A bool is 0 or 1. The length is that of an array. */
STRATA_API bool strata_event_int64(strata_event *event, const char *path, int64_t *ret);
STRATA_API bool strata_event_uint64(strata_event *event, const char *path, uint64_t *ret);
STRATA_API bool strata_event_double(strata_event *event, const char *path, double *ret);
STRATA_API bool strata_event_length(strata_event *event, const char *path, size_t *ret);
/* Any field as text, or NULL if there is none. An array or a struct is JSON, and the path "" gives
 * all fields so. */
STRATA_API const char *strata_event_text(strata_event *event, const char *path);

/* 0 unless a subscription to the event asked for stacks, and the trace has one. */
STRATA_API size_t strata_event_frame_count(strata_event *event);
/* Such as "App!Shop.Cart.Add(int32)". Index 0 is the innermost; NULL past the last. */
STRATA_API const char *strata_event_frame(strata_event *event, size_t index);

#ifdef __cplusplus
}
#endif

#endif
