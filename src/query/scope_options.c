#include "query/scope_options.h"

const struct option scope_options[] = {
    {"process", 'p', "NAME|PID", "only this process", 0},
    {"thread", 0, "ID|NAME", "only these threads, separated by commas", 0},
    {"start", 0, "MS", "only from this time on", 0},
    {"end", 0, "MS", "only up to this time", 0},
    {0},
};

strata_error *query_scope(struct query *query, struct strata_file *file, struct scope *ret)
{
    (void)file;
    *ret = WHOLE_SCOPE;
    ret->process = query_text(query, "process");
    ret->threads = query_text(query, "thread");
    TRY(query_number(query, "start", &ret->start_ms));
    TRY(query_number(query, "end", &ret->end_ms));
    if (ret->start_ms > ret->end_ms)
        return error_usage("--start is later than --end");
    return NULL;
}
