/* Turns the lines of a cperf trace into checked records. */
#include "formats/cperf/log.h"

/* Sums of times in nanoseconds, and of amounts, then stay far from overflowing. */
#define MAX_TIME_MS ((uint64_t)1 << 40)
#define MAX_AMOUNT ((uint64_t)1 << 48)

enum { KEY_SIZE = 7, FAULT_UNKNOWN_KIND = 0, FAULT_MALFORMED, FAULT_CUT, FAULT_COUNT };

static const struct fault_kind fault_kinds[FAULT_COUNT] = {
    [FAULT_UNKNOWN_KIND] = {NOTE_TRUNCATED, "A record of an unknown kind", "skipped"},
    [FAULT_MALFORMED] = {NOTE_TRUNCATED, "A record that cannot be read", "skipped"},
    [FAULT_CUT] = {NOTE_TRUNCATED, "The file ends inside a record", "skipped"},
};

/* Each letter of `fields` reads some: see read_field(). The commonest kinds come first. */
static const struct grammar {
    char key[KEY_SIZE + 1];
    enum cperf_kind kind;
    const char *fields;
} grammars[] = {
    {"sam str", CPERF_SAMPLE, NULL},
    {"sam mem", CPERF_ALLOCATIONS, NULL},
    {"thr cpu", CPERF_THREAD_CPU, "ntn"},
    {"prc cpu", CPERF_PROCESS_CPU, "tn"},
    {"lin src", CPERF_SOURCE_LINE, "nnnnnnn"},
    {"prf stm", CPERF_START, "r"},
    {"prf cfg", CPERF_SETTING, "wr"},
    {"prf tps", CPERF_PAUSE, "t"},
    {"prf trs", CPERF_RESUME, "t"},
    {"thr crt", CPERF_THREAD_CREATE, "nn"},
    {"thr aos", CPERF_THREAD_ASSIGN, "no"},
    {"thr dst", CPERF_THREAD_END, "L"},
    {"apd crf", CPERF_DOMAIN, "nnnq"},
    {"asm ldf", CPERF_ASSEMBLY, "nnnnq"},
    {"mod ldf", CPERF_MODULE, "nnnnq"},
    {"mod ata", CPERF_MODULE_ATTACH, "nn"},
    {"cls ldf", CPERF_CLASS, "nnnnn"},
    {"cls nam", CPERF_CLASS_NAME, "nq"},
    {"fun inf", CPERF_FUNCTION, "nnnnnr"},
    {"fun cmf", CPERF_FUNCTION, "nnXnnnnr"},
    {"fun csf", CPERF_FUNCTION, "nnXnnnr"},
    {"fun nam", CPERF_FUNCTION_NAME, "nQ"},
    {"jit cms", CPERF_JIT_START, "otn"},
    {"jit cmf", CPERF_JIT_END, "otnr"},
    {"jit css", CPERF_SEARCH_START, "otn"},
    {"jit csf", CPERF_SEARCH_END, "otn"},
    {"gch gcs", CPERF_GC_START, "otC"},
    {"gch gcf", CPERF_GC_END, "ot"},
    {"gch alt", CPERF_SURVIVORS, "tA"},
    {"gch gen", CPERF_GENERATIONS, "tG"},
    {"fil src", CPERF_SOURCE_FILE, "nq"},
};

struct reader {
    struct lines lines;
    struct pass pass;
    struct fault faults[FAULT_COUNT];
    struct cperf_log *naming; /* set in the first pass */
    int64_t latest_ms;
    struct cperf_record record;
    size_t number_count, text_count;
};

/* Takes the two words off the line. NULL if they are no known kind. */
static inline const struct grammar *take_key(struct cursor *line)
{
    const uint64_t mask = 0x00FFFFFFFFFFFFFF, lower_case_bits = 0x0020202000202020;
    if (cursor_left(line) <= KEY_SIZE || !is_blank(line->at[KEY_SIZE]))
        return NULL;
    uint64_t key = (load_u64(line->at) & mask) | lower_case_bits;
    line->at += KEY_SIZE;
    for (size_t i = 0; i < COUNT_OF(grammars); i++) {
        if (load_u64(grammars[i].key) == key)
            return &grammars[i];
    }
    return NULL;
}

bool cperf_is_record(struct cursor line)
{
    return take_key(&line);
}

static inline uint64_t at_most(struct cursor *line, uint64_t value, uint64_t most)
{
    if (value > most)
        cursor_fail(line);
    return value;
}

static inline uint64_t colon_and_decimal(struct cursor *line)
{
    if (!word_take(line, ':'))
        cursor_fail(line);
    return at_most(line, word_decimal_digits(line), MAX_AMOUNT);
}

/* What may end a word: a colon and a position. The earlier writer leaves out its 0x. */
static inline uint64_t last_position(struct cursor *line)
{
    uint64_t position = NO_POSITION;
    if (word_take(line, ':'))
        position = word_take(line, '?') ? 0 : word_hex_part(line);
    word_end(line);
    return position;
}

static inline strata_error *read_stack_change(struct cursor *line, struct cperf_record *record)
{
    at_most(line, record->numbers[1], MAX_AMOUNT);
    words_remain(line);
    record->numbers[2] = word_decimal_digits(line);
    record->numbers[3] = colon_and_decimal(line);
    record->numbers[4] = last_position(line);
    record->frames.count = 0;
    while (words_remain(line)) {
        uint64_t function = word_hex_part(line);
        TRY(vec_push(&record->frames, (struct cperf_frame){function, last_position(line)}));
    }
    return NULL;
}

static inline strata_error *read_amounts(struct cursor *line, struct cperf_record *record)
{
    record->amounts.count = 0;
    while (words_remain(line)) {
        struct cperf_amount amount = {word_hex_part(line)};
        amount.objects = colon_and_decimal(line);
        amount.bytes = colon_and_decimal(line);
        amount.position = last_position(line);
        TRY(vec_push(&record->amounts, amount));
    }
    return NULL;
}

static void read_generations(struct cursor *line, uint64_t *numbers)
{
    for (size_t i = CPERF_GENERATION_COUNT; i--;) {
        words_remain(line);
        while (cursor_left(line) && *line->at != ':')
            line->at++;
        numbers[i] = colon_and_decimal(line);
        numbers[CPERF_GENERATION_COUNT + i] = colon_and_decimal(line);
    }
}

static void read_collection(struct cursor *line, uint64_t *numbers)
{
    numbers[2] = text_equal_nocase(word_text(line), bytes_of("induced"));
    numbers[1] = 0;
    for (size_t i = 0; i < CPERF_GENERATION_COUNT; i++) {
        words_remain(line);
        uint8_t flag = lower_case(cursor_u8(line));
        if (flag == 't')
            numbers[1] = MIN(i, 2);
        else if (flag != 'f')
            cursor_fail(line);
    }
}

/* Nothing is escaped, so the text runs to the line's last quote. */
static struct bytes quoted_rest(struct cursor *line)
{
    struct bytes text = words_rest(line);
    if (text.size >= 2 && text.data[0] == '"' && text.data[text.size - 1] == '"')
        return bytes_at(text.data + 1, text.size - 2);
    cursor_fail(line);
    return text;
}

/* Split from the end, since the first is the likeliest to hold quotes itself. */
static void read_three_quoted(struct cursor *line, struct bytes *texts)
{
    struct bytes rest = quoted_rest(line);
    size_t found = 2;
    for (size_t at = rest.size; found && at >= 3; at--) {
        if (memcmp(rest.data + at - 3, "\" \"", 3) != 0)
            continue;
        texts[found--] = bytes_at(rest.data + at, rest.size - at);
        rest.size = at - 3;
        at = rest.size + 1;
    }
    texts[0] = rest;
    if (found)
        cursor_fail(line);
}

static strata_error *read_field(struct reader *reader, char letter, struct cursor *line)
{
    struct cperf_record *record = &reader->record;
    uint64_t *numbers = record->numbers, first;
    switch (letter) {
    case 'n':
        numbers[reader->number_count++] = word_number(line);
        break;
    case 'o': /* an OS thread */
        numbers[reader->number_count++] = at_most(line, word_number(line), UNKNOWN_ID - 1);
        break;
    case 't':
        record->time_ms = (int64_t)at_most(line, word_number(line), MAX_TIME_MS);
        break;
    case 'L': /* the last of one or two */
        numbers[0] = word_number(line);
        numbers[0] = words_remain(line) ? word_number(line) : numbers[0];
        break;
    case 'X': /* the earlier writer has the two ids the other way round */
        first = numbers[0];
        numbers[0] = numbers[1];
        numbers[1] = first;
        if (reader->naming)
            reader->naming->is_from_earlier_writer = true;
        break;
    case 'w':
        record->texts[reader->text_count++] = word_text(line);
        break;
    case 'r':
        record->texts[reader->text_count++] = words_rest(line);
        break;
    case 'q':
        record->texts[0] = quoted_rest(line);
        break;
    case 'Q':
        read_three_quoted(line, record->texts);
        break;
    case 'C':
        read_collection(line, numbers);
        break;
    case 'G':
        read_generations(line, numbers);
        break;
    default:
        return read_amounts(line, record);
    }
    return NULL;
}

static strata_error *read_fields(struct reader *reader, const char *fields, struct cursor line,
                                 bool *is_sound)
{
    reader->number_count = reader->text_count = 0;
    reader->record.time_ms = reader->latest_ms;
    for (; *fields; fields++)
        TRY(read_field(reader, *fields, &line));
    *is_sound = !words_remain(&line) && !line.failed;
    return NULL;
}

/* Samples and allocations are nearly all of a trace, so they have code of their own. */
static inline strata_error *read_sampled(struct cperf_record *record, struct cursor line,
                                         bool *is_sound)
{
    record->numbers[0] = word_number(&line);
    record->time_ms = (int64_t)at_most(&line, word_number(&line), MAX_TIME_MS);
    if (record->kind == CPERF_SAMPLE) {
        record->numbers[1] = word_number(&line);
        TRY(read_stack_change(&line, record));
    } else {
        TRY(read_amounts(&line, record));
    }
    *is_sound = !line.failed;
    return NULL;
}

static strata_error *read_lines(struct reader *reader, cperf_visitor *visit, void *context)
{
    struct cperf_record *record = &reader->record;
    for (struct cursor line; lines_next(&reader->lines, &line);) {
        TRY(pass_reach(&reader->pass, line.start));
        const struct grammar *grammar = take_key(&line);
        if (!grammar) {
            fault_add(&reader->faults[FAULT_UNKNOWN_KIND], reader->lines.number);
            continue;
        }
        record->kind = grammar->kind;
        if (reader->naming)
            reader->naming->has_kind[record->kind] = true;
        if (reader->naming && !grammar->fields)
            continue;
        bool is_sound = false;
        TRY(grammar->fields ? read_fields(reader, grammar->fields, line, &is_sound)
                            : read_sampled(record, line, &is_sound));
        if (!is_sound) {
            fault_add(&reader->faults[FAULT_MALFORMED], reader->lines.number);
            continue;
        }
        record->line = reader->lines.number;
        record->start = line.start;
        reader->latest_ms = MAX(reader->latest_ms, record->time_ms);
        TRY(visit(context, record));
        if (record->kind == CPERF_PAUSE || record->kind == CPERF_RESUME)
            record->is_paused = record->kind == CPERF_PAUSE;
    }
    if (lines_are_cut(&reader->lines))
        fault_add(&reader->faults[FAULT_CUT], reader->lines.number + 1);
    return NULL;
}

static strata_error *read_and_free(struct reader *reader, cperf_visitor *visit, void *context)
{
    strata_error *error = read_lines(reader, visit, context);
    vec_free(&reader->record.frames);
    vec_free(&reader->record.amounts);
    return error;
}

strata_error *cperf_read_all(const struct cperf_log *log, const struct work *work,
                             cperf_visitor *visit, void *context, double *end_ms)
{
    struct reader reader = {.lines = {log->text}, .pass = {log->blob, work, "reading records"}};
    TRY(read_and_free(&reader, visit, context));
    if (end_ms)
        *end_ms = (double)reader.latest_ms;
    return faults_report(reader.faults, fault_kinds, FAULT_COUNT, "line", &log->file->notes);
}

strata_error *cperf_read_names(struct cperf_log *log, const struct work *work, cperf_visitor *visit,
                               void *context)
{
    struct reader reader = {
        .lines = {log->text}, .pass = {log->blob, work, "reading names"}, .naming = log};
    return read_and_free(&reader, visit, context);
}

strata_error *cperf_read_part(struct bytes text, struct cperf_place place, cperf_visitor *visit,
                              void *context)
{
    struct reader reader = {.lines = {text, place.lines_before}, .latest_ms = place.latest_ms};
    return read_and_free(&reader, visit, context);
}
