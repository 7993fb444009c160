#include "query/emit.h"
#include "query/file_profile.h"

static strata_error *add_metrics(struct query *query, struct strata_file *file,
                                 metric_names *metrics, struct table *facts)
{
    TRY(file_metrics(file, &query->work, metrics));
    struct buffer list = {0};
    for (size_t i = 0; i < metrics->count; i++)
        buffer_printf(&list, "%s%s", i ? ", " : "", metrics->items[i]);
    table_text(facts, "metrics");
    table_text(facts, metrics->count ? buffer_string(&list) : NULL);
    strata_error *error = buffer_status(&list);
    buffer_free(&list);
    return error;
}

static strata_error *describe(struct query *query, metric_names *metrics, struct table *facts)
{
    struct strata_file *file;
    TRY(query_file(query, query->operands.items[0], &file));
    table_add_column(facts, "key", UNIT_NONE, 0);
    table_add_column(facts, "value", UNIT_NONE, COLUMN_WIDE);
    table_text(facts, "format");
    table_text(facts, file->format->name);
    if (file->format->describe)
        TRY(file->format->describe(file, &query->work, facts));
    TRY(add_metrics(query, file, metrics, facts));
    return emit_table(query, facts);
}

static strata_error *run(struct query *query)
{
    struct table facts = {0};
    metric_names metrics = {0};
    strata_error *error = describe(query, &metrics, &facts);
    vec_free(&metrics);
    table_free(&facts);
    return error;
}

const struct command info_command = {
    .name = "info",
    .operands = "FILE",
    .least_operands = 1,
    .most_operands = 1,
    .topic = TOPIC_OVERVIEW,
    .summary = "what a file is, and which metrics and commands apply to it",
    .examples = "strata info app.nettrace\n"
                "strata info PerfViewData.etl.zip --format json\n",
    .options = OPTION_GROUPS(table_options, common_options),
    .run = run,
};
