#include "formats/linked_stacks.h"

#include "base/text.h"

/* The number in the first "(N)" after `prefix`, and the text between the two. */
static uint32_t id_after(struct bytes text, const char *prefix, struct bytes *between)
{
    const uint8_t *found = text.size ? memmem(text.data, text.size, prefix, strlen(prefix)) : NULL;
    if (!found)
        return UNKNOWN_ID;
    size_t first = (size_t)(found - text.data) + strlen(prefix), open = 0;
    for (size_t i = first; i < text.size; i++) {
        uint64_t id;
        if (text.data[i] == '(') {
            open = i + 1;
        } else if (text.data[i] == ')' && open) {
            if (text_to_u64(bytes_at(text.data + open, i - open), &id) && id < UNKNOWN_ID) {
                *between = text_trim(bytes_at(text.data + first, open - 1 - first));
                return (uint32_t)id;
            }
            open = 0;
        }
    }
    return UNKNOWN_ID;
}

uint32_t thread_id_in(struct bytes text)
{
    struct bytes between;
    return id_after(text, "Thread ", &between);
}

static strata_error *enter_process(struct profile *profile, struct bytes label,
                                   struct stack_place *place)
{
    struct bytes name = {0};
    uint32_t pid = id_after(label, " ", &name);
    /* A key that no real thread has, to find the process by its id. */
    uint32_t process = idmap_get(&profile->thread_ids, UINT64_MAX, pid);
    if (process == NO_INDEX) {
        struct process fresh = unknown_process(pid);
        buffer_clear(&profile->scratch);
        buffer_bytes(&profile->scratch, name);
        fresh.name = name.size ? buffer_string(&profile->scratch) : NULL;
        TRY(processes_add(&profile->processes, fresh, &process));
        TRY(idmap_put(&profile->thread_ids, UINT64_MAX, pid, process));
    }
    profile->processes.list.items[process].activity++;
    return profile_thread(profile, process, UNKNOWN_ID, &place->thread);
}

/* Sets `*is_taken` unless the frame belongs in the stack. */
static strata_error *take_marker(struct profile *profile, uint32_t frame, struct stack_place *place,
                                 bool *is_taken)
{
    const struct frame *facts = &profile->frames.items[frame];
    *is_taken = facts->kind == FRAME_PSEUDO;
    if (!*is_taken)
        return NULL;
    struct bytes name = strset_bytes(&profile->strings, facts->name);
    if (bytes_are(name, "CPU_TIME") || bytes_are(name, "UNMANAGED_CODE_TIME"))
        return NULL;
    bool is_outermost = place->stack == EMPTY_STACK;
    if (is_outermost && (bytes_are(name, "Threads") || bytes_are(name, "(Non-Activities)")))
        return NULL;
    if (is_outermost && bytes_start_with(name, "Process"))
        return enter_process(profile, name, place);
    if (is_outermost && bytes_start_with(name, "Thread ("))
        return profile_thread(profile, profile->threads.items[place->thread].process,
                              thread_id_in(name), &place->thread);
    *is_taken = false;
    return NULL;
}

strata_error *stack_place_descend(struct profile *profile, uint32_t frame,
                                  struct stack_place *place)
{
    bool is_taken;
    TRY(take_marker(profile, frame, place, &is_taken));
    return is_taken ? NULL : profile_push_frame(profile, place->stack, frame, &place->stack);
}

strata_error *stack_links_add(struct stack_links *links, uint32_t *ret)
{
    *ret = (uint32_t)links->list.count;
    return vec_push(&links->list, (struct stack_link){NO_INDEX, NO_INDEX, {NO_INDEX}});
}

strata_error *stack_links_intern(struct stack_links *links, uint32_t id, uint32_t *ret)
{
    if ((*ret = idtable_get(&links->ids, id)) != NO_INDEX)
        return NULL;
    TRY(stack_links_add(links, ret));
    return idtable_add(&links->ids, id, *ret);
}

strata_error *stack_links_place(struct stack_links *links, struct profile *profile, uint32_t link,
                                struct stack_place *ret)
{
    struct stack_link *list = links->list.items;
    links->path.count = 0;
    for (; link != NO_INDEX && list[link].place.stack == NO_INDEX; link = list[link].caller) {
        if (links->path.count == links->list.count)
            return error_bad_input("a stack is among its own callers");
        TRY(vec_push(&links->path, link));
    }
    *ret = link == NO_INDEX ? (struct stack_place){EMPTY_STACK, 0} : list[link].place;
    while (links->path.count) {
        link = links->path.items[--links->path.count];
        bool is_taken = true;
        if (list[link].frame != NO_INDEX)
            TRY(take_marker(profile, list[link].frame, ret, &is_taken));
        /* A link is placed once, so its stack need not be interned. */
        if (!is_taken)
            TRY(profile_add_stack(profile, ret->stack, &list[link].frame, 1, &ret->stack));
        list[link].place = *ret;
    }
    return NULL;
}

void stack_links_free(struct stack_links *links)
{
    vec_free(&links->list);
    idtable_free(&links->ids);
    vec_free(&links->path);
}
