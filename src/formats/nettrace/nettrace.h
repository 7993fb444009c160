/* Decoding a nettrace while it is still arriving, to watch for an event. Events come in stream
 * order, which is time order within each thread, and without their stacks. */
#ifndef STRATA_FORMATS_NETTRACE_NETTRACE_H
#define STRATA_FORMATS_NETTRACE_NETTRACE_H

#include "model/trace.h"

struct nettrace_stream;

/* The listener's `classify` may be asked about one schema many times. */
MUST_CHECK strata_error *nettrace_stream_new(struct listener listener,
                                             struct nettrace_stream **ret);
/* Takes the next bytes, in pieces of any size, and delivers the events of each block that they
 * complete. Damage is an error. */
MUST_CHECK strata_error *nettrace_stream_feed(struct nettrace_stream *stream, struct bytes bytes);
/* Whether the end marker has come. */
bool nettrace_stream_is_complete(const struct nettrace_stream *stream);
/* Accepts NULL. */
void nettrace_stream_free(struct nettrace_stream *stream);

#endif
