#include "query/event_threads.h"

#include "base/text.h"
#include "query/file_profile.h"

struct thread_search {
    struct event_reader *reader;
    struct profile profile; /* of a log, once a name needs it */
    struct buffer settled;
};

static strata_error *stop_at_once(void *context, const struct event_row *row)
{
    (void)row;
    ((struct event_pass *)context)->stop = true;
    return NULL;
}

static strata_error *add_ids_from_profile(struct thread_search *search)
{
    struct event_reader *reader = search->reader;
    const struct profile *profile = &search->profile;
    struct profile_request request = {.scope = WHOLE_SCOPE, .work = &reader->query->work};
    if (!profile->metric.name)
        TRY(file_profile(reader->file, &request, &search->profile));
    for (size_t i = 0; i < profile->threads.count; i++) {
        struct thread thread = profile->threads.items[i];
        if (thread.tid != UNKNOWN_ID &&
            scope_has_thread(&reader->scope, thread.tid, profile_string(profile, thread.name)))
            buffer_printf(&search->settled, "%u,", thread.tid);
    }
    return NULL;
}

static strata_error *settle_one(struct thread_search *search, const char *thread)
{
    struct event_reader *reader = search->reader;
    size_t before = search->settled.size;
    reader->scope = (struct scope){reader->scope.process, thread, -INFINITY, INFINITY};
    struct event_pass pass = {.visit = stop_at_once, .context = &pass, .is_unordered = true};
    TRY(event_reader_run(reader, &pass));
    if (pass.stop)
        buffer_printf(&search->settled, "%s,", thread);
    else if (reader->file->format->profile)
        TRY(add_ids_from_profile(search));
    TRY(buffer_status(&search->settled));
    if (search->settled.size > before)
        return NULL;
    return error_no_data("%s: no thread matches '%s'; `top --by thread` lists them",
                         reader->file->path, thread);
}

strata_error *settle_threads(struct event_reader *reader)
{
    struct thread_search search = {reader};
    struct arena *arena = &reader->query->arena;
    struct scope scope = reader->scope;
    strata_error *error = *scope.threads ? NULL : error_usage("--thread needs an id or a name");
    for (struct bytes rest = bytes_of(scope.threads), piece;
         !error && text_next_piece(&rest, ',', &piece);) {
        const char *thread = arena_copy(arena, piece.data, piece.size);
        error = thread ? settle_one(&search, thread) : error_no_memory();
    }
    if (!error)
        error = allocated(scope.threads = arena_strdup(arena, buffer_string(&search.settled)));
    reader->scope = scope;
    profile_free(&search.profile);
    buffer_free(&search.settled);
    return error;
}
