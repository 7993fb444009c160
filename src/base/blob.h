/* A whole file in memory: mapped in place where the system allows it, otherwise read. */
#ifndef STRATA_BASE_BLOB_H
#define STRATA_BASE_BLOB_H

#include "base/buffer.h"

enum { BLOB_RELEASE_STEP = 4 << 20 };

struct blob {
    struct bytes bytes;
    enum { BLOB_BORROWED, BLOB_MAPPED, BLOB_ALLOCATED } kind;
};

/* "-" is standard input. Errors name the path. */
MUST_CHECK strata_error *blob_open(const char *path, struct blob *ret);
/* Takes over the buffer's memory and leaves the buffer empty. */
struct blob blob_from_buffer(struct buffer *buffer);
/* Says that `part` has been read, so that it need not count as this program's memory. It stays
 * readable. A reader of large files calls this every BLOB_RELEASE_STEP. */
void blob_release(const struct blob *blob, struct bytes part);

/* The same for a reader that goes from front to back: start with {blob} and report the offset. */
struct blob_reading {
    const struct blob *blob;
    size_t released;
};

static inline void blob_read_to(struct blob_reading *reading, size_t offset)
{
    if (offset - reading->released < BLOB_RELEASE_STEP)
        return;
    blob_release(reading->blob, bytes_at(reading->blob->bytes.data + reading->released,
                                         offset - reading->released));
    reading->released = offset;
}

void blob_close(struct blob *blob);

/* The blob as UTF-8 text, without a byte-order mark. Where the mark says UTF-16, as in the files
 * that PowerShell writes, the blob is replaced by the converted text. */
MUST_CHECK strata_error *blob_text(struct blob *blob, struct bytes *ret);

#endif
