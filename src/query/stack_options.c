#include "query/stack_options.h"

#include "query/file_profile.h"

const struct option stack_options[] = {
    {"metric", 'm', "NAME", "cpu, wall, samples, alloc and others; `strata info` lists them", 0},
    {"idle", 0, NULL, "count the samples of idle processors too", 0},
    {0},
};

const struct option root_options[] = {{0}};
const struct option comparison_options[] = {{0}};

strata_error *query_profile(struct query *query, const char *const *paths, size_t count,
                            const struct profile_needs *needs, struct profile *ret)
{
    if (count != 1)
        return error_usage("give one file");
    struct profile_request request = {
        .metric = needs->metric ? needs->metric : query_text(query, "metric"),
        .is_timed = needs->is_timed,
        .wants_lines = needs->wants_lines,
        .wants_idle = query_has(query, "idle"),
        .work = &query->work,
    };
    struct strata_file *file;
    TRY(query_file(query, paths[0], &file));
    TRY(query_scope(query, file, &request.scope));
    TRY(file_profile(file, &request, ret));
    return notes_merge(&query->notes, &ret->notes, NULL);
}
