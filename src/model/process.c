#include "model/process.h"

#include "base/text.h"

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

struct bytes next_program_name(struct bytes *command_line)
{
    struct bytes word = *command_line = text_trim(*command_line);
    bool is_quoted = bytes_start_with(word, "\"");
    if (is_quoted)
        *command_line = word = bytes_at(word.data + 1, word.size - 1);
    text_next_piece(command_line, is_quoted ? '"' : ' ', &word);
    return path_last_component(word);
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
