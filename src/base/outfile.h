/* An output file that appears under its name only when it is complete. */
#ifndef STRATA_BASE_OUTFILE_H
#define STRATA_BASE_OUTFILE_H

#include "base/buffer.h"

/* Must not move while open. */
struct outfile {
    struct buffer buffer; /* write here */
    int descriptor;
    char *path;      /* NULL for standard output */
    char *temporary; /* the name it has on the way to `path`; NULL for a device or a pipe */
    bool is_unnamed; /* it has no name at all yet, so even a killed program leaves nothing */
};

/* NULL or "-" is standard output. Close it even if this fails. */
MUST_CHECK strata_error *outfile_open(struct outfile *file, const char *path);
MUST_CHECK strata_error *outfile_commit(struct outfile *file);
/* Discards a file that was not committed. */
void outfile_close(struct outfile *file);

#endif
