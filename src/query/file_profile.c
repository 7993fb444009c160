#include "query/file_profile.h"

strata_error *file_metrics(struct strata_file *file, const struct work *work, metric_names *ret)
{
    return file->format->metrics ? file->format->metrics(file, work, ret) : NULL;
}

static strata_error *missing_metric(const char *name, const metric_names *present)
{
    const struct metric *metric = metric_find(name);
    struct buffer text = {0};
    buffer_printf(
        &text, metric ? "the file has no data for the metric '%s'" : "unknown metric '%s'", name);
    for (size_t i = 0; i < present->count; i++)
        buffer_printf(&text, "%s%s", i ? ", " : "; it has ", present->items[i]);
    if (!present->count)
        buffer_text(&text, ", nor any other stacks");
    if (metric && metric->how_to_record)
        buffer_printf(&text, ". To get %s, %s", name, metric->how_to_record);
    strata_error *error =
        error_new(metric ? STRATA_ERROR_NO_DATA : STRATA_ERROR_USAGE, "%s", buffer_string(&text));
    buffer_free(&text);
    return error;
}

static strata_error *load(struct strata_file *file, struct profile_request request,
                          metric_names *present, struct profile *ret)
{
    TRY(file_metrics(file, request.work, present));
    if (!request.metric)
        request.metric = present->count ? present->items[0] : "cpu";
    if (!metric_names_contain(present, request.metric))
        return missing_metric(request.metric, present);
    TRY(file->format->profile(file, &request, ret));
    if (scope_bounds_time(&request.scope) && !ret->has_times)
        return error_no_data("the file records no times, so it cannot be narrowed to a time range");
    return profile_narrow(ret, &request.scope);
}

strata_error *file_profile(struct strata_file *file, const struct profile_request *request,
                           struct profile *ret)
{
    metric_names present = {0};
    strata_error *error = load(file, *request, &present, ret);
    vec_free(&present);
    return error_prefix(error, "%s", file->path);
}
