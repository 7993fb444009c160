/* Answers to HTTP requests. Every one carries the same security headers. */
#ifndef STRATA_SERVER_REPLY_H
#define STRATA_SERVER_REPLY_H

#include <microhttpd.h>

#include "base/buffer.h"
#include "model/notes.h"

#define JSON_MEDIA_TYPE "application/json"

/* `body` must outlive the server. */
enum MHD_Result reply_constant(struct MHD_Connection *connection, const char *media_type,
                               struct bytes body);
/* Takes the buffer's memory. Anything but JSON is sent as a download, so that a browser never runs
 * a document made from a trace in the page's origin. */
enum MHD_Result reply_buffer(struct MHD_Connection *connection, const char *media_type,
                             struct buffer *body);
enum MHD_Result reply_redirect(struct MHD_Connection *connection, const char *location);
/* Consumes the error. `notes` may be NULL. */
enum MHD_Result reply_error(struct MHD_Connection *connection, unsigned status, strata_error *error,
                            const struct notes *notes);

/* The status that a command's failure gets. */
unsigned http_status_of(const strata_error *error);

#endif
