/* The frames of a game, each with what its script cost. */
#ifndef STRATA_MODEL_GAME_FRAMES_H
#define STRATA_MODEL_GAME_FRAMES_H

#include "base/vec.h"

/* Nearly four days at 60 frames a second. */
enum { MAX_GAME_FRAMES = 20000000 };

/* One call. Its name lives as long as the file; NULL if the frame made no calls. */
struct notable_call {
    const char *function;
    double ms;
};

struct game_frame {
    int64_t start_ns;
    double duration_ms;
    uint64_t calls;
    uint32_t tick; /* the engine's counter at its end; NO_INDEX if the recording stopped first */
    struct notable_call slowest; /* with its callees */
    struct notable_call hottest; /* without them */
};

/* In order; users count them from 1. Borrowed from the file. */
struct game_frames {
    const struct game_frame *items;
    size_t count;
};

#endif
