/* Stacks that a file gives one frame at a time, each below a caller. PerfView and dotnet-trace
 * write a stack's process and thread as its outermost frames and what it was doing as its
 * innermost; those become the sample's thread, or are dropped. */
#ifndef STRATA_FORMATS_LINKED_STACKS_H
#define STRATA_FORMATS_LINKED_STACKS_H

#include "base/idtable.h"
#include "model/profile.h"

struct stack_place {
    uint32_t stack, thread;
};

/* Moves `place` down by one frame. */
MUST_CHECK strata_error *stack_place_descend(struct profile *profile, uint32_t frame,
                                             struct stack_place *place);
/* The N of "Thread (N)" anywhere in the text, or UNKNOWN_ID. */
uint32_t thread_id_in(struct bytes text);

struct stack_link {
    uint32_t caller, frame; /* either may be NO_INDEX; a caller is an index among the links */
    struct stack_place place;
};

/* Links may come in any order. A zeroed list is empty; its outermost frames are on thread 0. */
struct stack_links {
    VEC(struct stack_link) list;
    struct idtable ids; /* from the file's ids to indexes */
    vec_u32 path;
};

/* A link with no caller and no frame. */
MUST_CHECK strata_error *stack_links_add(struct stack_links *links, uint32_t *ret);
/* The link with that id, which is added if need be. */
MUST_CHECK strata_error *stack_links_intern(struct stack_links *links, uint32_t id, uint32_t *ret);
/* Works out the place of a link whose callers are all known by now. */
MUST_CHECK strata_error *stack_links_place(struct stack_links *links, struct profile *profile,
                                           uint32_t link, struct stack_place *ret);
void stack_links_free(struct stack_links *links);

#endif
