/* Counts the elements that an app creates before it is suspended, and says who made the first.
 *
 *     count_elements tests/fixtures/recorded/events.nettrace
 */
#include <stdio.h>
#include <strata/strata.h>

static void on_element(strata_event *event, void *context)
{
    int *count = context;
    const char *name = strata_event_text(event, "name");
    if (++*count > 1 || !name)
        return;
    printf("first element: %s\n", name);
    for (size_t i = 0; i < strata_event_frame_count(event); i++)
        printf("    at %s\n", strata_event_frame(event, i));
}

static void on_suspended(strata_event *event, void *trace)
{
    printf("suspended at %.0f ms\n", strata_event_time_ms(event));
    strata_trace_stop(trace);
}

int main(int argc, char **argv)
{
    int count = 0;
    strata_trace *trace;
    strata_error *error = strata_trace_open(argc > 1 ? argv[1] : "-", &trace);
    if (!error)
        error = strata_trace_subscribe(trace, "Demo-Ui/ElementCreated", STRATA_WITH_STACKS,
                                       on_element, &count);
    if (!error)
        error = strata_trace_subscribe(trace, "Demo-Ui/AppSuspended", 0, on_suspended, trace);
    if (!error)
        error = strata_trace_read(trace);
    strata_trace_close(trace);
    if (error) {
        fprintf(stderr, "%s\n", strata_error_message(error));
        strata_error_free(error);
        return 1;
    }
    printf("%d elements\n", count);
    return 0;
}
