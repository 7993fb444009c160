#include <string.h>

#include "strata/strata.h"
#include "support/unit.h"

#define EVENTS "tests/fixtures/recorded/events.nettrace"

struct listening {
    strata_trace *trace;
    int count, stop_at;
};

static void count_event(strata_event *event, void *context)
{
    struct listening *listening = context;
    assert_string_equal(strata_event_provider(event), "Demo-Ui");
    assert_int_equal(strata_event_frame_count(event), 0);
    if (++listening->count == listening->stop_at) {
        assert_fails(strata_trace_read(listening->trace), STRATA_ERROR_USAGE);
        strata_trace_stop(listening->trace);
    }
}

/* Gives how often the callback counted itself. */
static int read_with(const char *pattern, unsigned flags, strata_callback *callback)
{
    strata_trace *trace;
    int count = 0;
    assert_ok(strata_trace_open(EVENTS, &trace));
    assert_ok(strata_trace_subscribe(trace, pattern, flags, callback, &count));
    assert_ok(strata_trace_read(trace));
    strata_trace_close(trace);
    return count;
}

static void check_numbers(strata_event *event, void *count)
{
    int64_t integer = 7;
    uint64_t natural = 7;
    double real;
    ++*(int *)count;
    assert_false(strata_event_int64(event, "u64", &integer));
    assert_false(strata_event_uint64(event, "i64", &natural));
    assert_false(strata_event_int64(event, "f32", &integer));
    assert_false(strata_event_int64(event, "absent", &integer));
    assert_true(integer == 7 && natural == 7);
    assert_true(strata_event_int64(event, "i64", &integer) && integer == -9007199254740993);
    assert_true(strata_event_uint64(event, "u64", &natural) && natural == UINT64_MAX);
    assert_true(strata_event_double(event, "f64", &real) && real == -2.25);
    assert_int_equal(strata_event_field_count(event), 7);
    assert_string_equal(strata_event_field_name(event, 6), "f64");
    assert_null(strata_event_field_name(event, 7));
    assert_int_equal(strata_event_id(event), 5);
    assert_true(strata_event_pid(event) > 0 && strata_event_tid(event) > 0);
    size_t size;
    assert_int_equal(*(const uint8_t *)strata_event_payload(event, &size), 200);
    assert_int_equal(size, 35);
}

static void check_nested(strata_event *event, void *count)
{
    size_t length;
    int64_t number;
    ++*(int *)count;
    if (strcmp(strata_event_name(event), "Moved") == 0) {
        const char *tag = strata_event_text(event, "tag"), *y = strata_event_text(event, "pos.y");
        assert_string_equal(tag, "\xC3\xA9");
        assert_string_equal(y, "-1.5");
        assert_false(strata_event_length(event, "pos", &length));
    } else if (strata_event_length(event, "sizes", &length) && length == 3) {
        assert_true(strata_event_int64(event, "sizes[2]", &number) && number == 30);
        assert_null(strata_event_text(event, "sizes[3]"));
        assert_string_equal(strata_event_text(event, ""),
                            "{\"label\":\"b3\",\"sizes\":[10,20,30]}");
        *(int *)count += 100;
    }
}

static void count_quota_stacks(strata_event *event, void *count)
{
    size_t depth = strata_event_frame_count(event);
    assert_non_null(strstr(strata_event_frame(event, depth - 1), "Program.Main"));
    assert_null(strata_event_frame(event, depth));
    *(int *)count += strstr(strata_event_frame(event, depth - 2), "ThrowQuota") != NULL;
}

TEST(fields_and_stacks)
{
    assert_int_equal(read_with("Demo-Ui/Numbers", 0, check_numbers), 1);
    assert_int_equal(read_with("Moved|Batch", 0, check_nested), 107);
    assert_int_equal(read_with("Exception/Start", STRATA_WITH_STACKS, count_quota_stacks), 17);
}

TEST(stopping_and_reading_again)
{
    strata_trace *trace;
    assert_ok(strata_trace_open(EVENTS, &trace));
    struct listening first = {trace, 0, 5}, second = {trace, 0, 0};
    assert_ok(strata_trace_subscribe(trace, "demo-ui", 0, count_event, &first));
    assert_ok(strata_trace_subscribe(trace, "*/ElementCreated", 0, count_event, &second));
    assert_ok(strata_trace_subscribe(trace, "Misspelt", 0, count_event, NULL));
    assert_ok(strata_trace_read(trace));
    assert_true(first.count == 5 && second.count == 4);
    assert_ok(strata_trace_read(trace));
    assert_true(first.count == 5 + 323 && second.count == 4 + 300);
    assert_int_equal(strata_trace_note_count(trace), 1);
    assert_string_equal(strata_trace_note_kind(trace, 0), "info");
    assert_non_null(strstr(strata_trace_note(trace, 0), "Misspelt"));
    assert_ok(strata_trace_set(trace, "until", "AppSuspended"));
    assert_ok(strata_trace_read(trace));
    assert_int_equal(second.count, 4 + 300 + 250);
    assert_fails(strata_trace_set(trace, "colour", "red"), STRATA_ERROR_USAGE);
    assert_fails(strata_trace_set(trace, "process", NULL), STRATA_ERROR_USAGE);
    strata_trace_close(trace);
}

TEST(files_without_events)
{
    strata_trace *trace;
    assert_fails(strata_trace_open("no such file", &trace), STRATA_ERROR_SYSTEM);
    assert_null(trace);
    assert_fails(strata_trace_open("tests/fixtures/recorded/heap-after.gcdump", &trace),
                 STRATA_ERROR_NO_DATA);
    assert_null(trace);
}

TEST(commands_give_tables)
{
    strata_table *table;
    int64_t count;
    double total;
    assert_ok(strata_run((const char *[]){"spans", EVENTS, "-e", "Layout", NULL}, &table));
    assert_int_equal(strata_table_row_count(table), 1);
    assert_string_equal(strata_table_column_name(table, 0), "name");
    assert_null(strata_table_column_name(table, strata_table_column_count(table)));
    assert_string_equal(strata_table_text(table, 0, "name"), "Demo-Ui/Layout");
    assert_string_equal(strata_table_text(table, 0, "count"), "10");
    assert_string_equal(strata_table_unit(table, "total_ms"), "ms");
    assert_true(strata_table_int64(table, 0, "count", &count) && count == 10);
    assert_true(strata_table_double(table, 0, "total_ms", &total) && total > 275 && total < 285);
    assert_false(strata_table_int64(table, 0, "total_ms", &count));
    assert_false(strata_table_double(table, 1, "total_ms", &total));
    assert_null(strata_table_text(table, 0, "absent"));
    strata_table_free(table);

    assert_ok(strata_run((const char *[]){"check", EVENTS, "--expect", "total('cpu') < 1", NULL},
                         &table));
    assert_int_equal(strata_table_status(table), 4);
    assert_string_equal(strata_table_note_kind(table, 0), "not_recorded");
    assert_null(strata_table_note(table, strata_table_note_count(table)));
    strata_table_free(table);

    assert_fails(strata_run((const char *[]){"flame", EVENTS, NULL}, &table), STRATA_ERROR_USAGE);
    assert_fails(strata_run((const char *[]){NULL}, &table), STRATA_ERROR_USAGE);
    assert_null(table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fields_and_stacks),
        cmocka_unit_test(stopping_and_reading_again),
        cmocka_unit_test(files_without_events),
        cmocka_unit_test(commands_give_tables),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
