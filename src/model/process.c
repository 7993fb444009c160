#include "model/process.h"

static strata_error *own(struct arena *arena, const char **text)
{
    if (!*text)
        return NULL;
    *text = arena_strdup(arena, *text);
    return allocated(*text);
}

strata_error *processes_add(struct processes *processes, struct process process, uint32_t *ret)
{
    TRY(own(&processes->arena, &process.name));
    TRY(own(&processes->arena, &process.command_line));
    *ret = (uint32_t)processes->list.count;
    return vec_push(&processes->list, process);
}

void process_label(const struct process *process, struct buffer *out)
{
    buffer_text(out, process->name ? process->name : "unnamed process");
    if (process->pid != UNKNOWN_ID)
        buffer_printf(out, " (%u)", process->pid);
}

void processes_free(struct processes *processes)
{
    vec_free(&processes->list);
    arena_free(&processes->arena);
}
