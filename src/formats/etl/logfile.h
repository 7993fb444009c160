/* One .etl file: its header, and the buffers that it is a run of. */
#ifndef STRATA_FORMATS_ETL_LOGFILE_H
#define STRATA_FORMATS_ETL_LOGFILE_H

#include "model/trace_decoder.h"

enum { BUFFER_HEADER_SIZE = 72 };

struct buffer_header {
    uint32_t stored_size; /* in the file, header included */
    uint32_t filled_size; /* to the end of the records, once expanded, header included */
    uint16_t cpu;
    bool is_compressed;
    bool follows_loss;
};

struct logfile {
    const char *name;
    const struct blob *blob;
    int64_t zero_ticks, ticks_per_second;
    int64_t boot_filetime, start_filetime, end_filetime;
    uint32_t buffer_size, buffers_written, events_lost, buffers_lost;
    uint32_t os_build, cpu_count, pointer_size;
    uint64_t most_bytes;     /* that the recorder let it grow to, or 0 */
    const char *other_codec; /* what its header may claim in place of plain Xpress, or NULL */
    bool is_merged, is_circular;

    /* Set by logfile_index(). */
    uint32_t buffers_after_loss;
    uint64_t filled_size;
};

/* The chunks of an ETL trace have the index of their file as `number`. */
struct etl {
    struct trace trace;
    VEC(struct logfile) logfiles;
};

extern const struct trace_decoder etl_decoder;

/* False if the bytes cannot be the start of a buffer. */
bool read_buffer_header(struct bytes bytes, struct buffer_header *ret);
/* False if the bytes are not the start of an ETL file. */
bool read_logfile_header(struct bytes head, struct logfile *ret);
/* Adds a chunk for each buffer of that file, and notes for what is cut or damaged. */
MUST_CHECK strata_error *logfile_index(struct etl *etl, uint32_t number, const struct work *work);

/* Takes out of the list any file whose events are also in a merged file of the list. */
MUST_CHECK strata_error *drop_merged_parts(struct etl *etl, const struct work *work);

/* How a note names a place in this file: "" or " of NAME". For "%s%s". */
#define WHICH_FILE(etl, logfile)                                                                   \
    (etl)->logfiles.count > 1 ? " of " : "", (etl)->logfiles.count > 1 ? (logfile)->name : ""

#endif
