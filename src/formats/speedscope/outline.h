/* Where the parts of a speedscope file are. Writers put them in any order. */
#ifndef STRATA_FORMATS_SPEEDSCOPE_OUTLINE_H
#define STRATA_FORMATS_SPEEDSCOPE_OUTLINE_H

#include "formats/file.h"
#include "formats/json_reader.h"

/* What speedscope calls a profile: as a rule, one thread. */
struct speedscope_track {
    struct bytes name; /* raw */
    enum unit unit;
    double scale; /* from the file's numbers to nanoseconds, bytes or counts */
    double start, end;
    struct json_reader events, samples, weights;
};

struct speedscope_outline {
    struct json_reader frames;
    VEC(struct speedscope_track) tracks;
    const char *metric; /* where strata wrote the file; otherwise NULL */
    bool is_from_dotnet_trace;
};

/* Sets `file->state`. */
MUST_CHECK strata_error *speedscope_open(struct strata_file *file, const struct work *work);
void speedscope_close(struct strata_file *file);
enum confidence speedscope_recognise(struct bytes head, bool is_whole);

#endif
