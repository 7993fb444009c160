/* Just-in-time compilations. Whatever the file does not give is UNKNOWN_ID, NULL or NAN. */
#ifndef STRATA_MODEL_JIT_LOG_H
#define STRATA_MODEL_JIT_LOG_H

#include "model/notes.h"
#include "model/process.h"

/* Texts are static, or in the log's arena. */
struct compilation {
    uint32_t process; /* an index in the log's `processes`, or NO_INDEX */
    uint32_t tid;
    const char *module;
    const char *method; /* Type.Method(args), without the module */
    const char *tier;
    double start_ms, duration_ms; /* one that it set off is counted in both */
    double il_bytes, native_bytes;
};

/* A zeroed log is empty. */
struct jit_log {
    VEC(struct compilation) compilations; /* in any order */
    bool is_recorded;                     /* a compilation would have been logged */
    struct processes processes;
    struct notes notes;
    struct arena arena;
};

static inline struct compilation unknown_compilation(void)
{
    return (struct compilation){NO_INDEX, UNKNOWN_ID, NULL, NULL, NULL, NAN, NAN, NAN, NAN};
}

static inline void jit_log_free(struct jit_log *log)
{
    vec_free(&log->compilations);
    processes_free(&log->processes);
    notes_free(&log->notes);
    arena_free(&log->arena);
}

#endif
