#include "cli/recording.h"

static const struct option snapshot_options[] = {
    {"output", 'o', "FILE", "the snapshot (default: NAME-DATE-TIME-heap.nettrace)", 0},
    {0},
};

static strata_error *take_snapshot(struct query *query, struct recording_plan *plan)
{
    TRY(plan_tracing(plan, query, RECORD_HEAP));
    TRY(plan_target(plan, query));
    return plan_record_and_report(plan, query);
}

static strata_error *run(struct query *query)
{
    struct recording_plan plan = {0};
    strata_error *error = take_snapshot(query, &plan);
    plan_free(&plan);
    return error;
}

const struct command snapshot_command = {
    .name = "snapshot",
    .operands = "-p PID|NAME",
    .most_operands = ANY_NUMBER,
    .topic = TOPIC_RECORDING,
    .summary = "take a heap snapshot of a running .NET process",
    .details = "The process pauses for one full collection, while the runtime lists every live\n"
               "object and reference. There is no cap on their number.\n",
    .examples = "strata snapshot -p MyApp -o heap.nettrace\n",
    .options = OPTION_GROUPS(target_options, snapshot_options, session_options),
    .run = run,
};
