/* The later passes over a CLRProfiler log: checks each record and gives it a time. */
#include "formats/clrprofiler/log.h"

enum {
    FAULT_UNKNOWN_KIND,
    FAULT_MALFORMED,
    FAULT_UNKNOWN_STACK,
    FAULT_UNKNOWN_TYPE,
    FAULT_CUT,
    FAULT_COUNT
};

static const struct fault_kind fault_kinds[FAULT_COUNT] = {
    [FAULT_UNKNOWN_KIND] = {NOTE_TRUNCATED, "A record of an unknown kind", "skipped"},
    [FAULT_MALFORMED] = {NOTE_TRUNCATED, "A record that cannot be read", "skipped"},
    [FAULT_UNKNOWN_STACK] = {NOTE_TRUNCATED, "A record with an unknown stack id", "skipped"},
    [FAULT_UNKNOWN_TYPE] = {NOTE_UNRESOLVED, "An object with an unknown type id",
                            "shown by that id"},
    [FAULT_CUT] = {NOTE_TRUNCATED, "The file ends inside a record", "skipped"},
};

struct reader {
    const struct clr_log *log;
    struct lines lines;
    struct pass pass;
    struct fault faults[FAULT_COUNT];
    int64_t now_ns, unused_ns; /* the second is the first time that no record has had */
    vec_u64 numbers;
    struct buffer text;
    clr_counter *count;
    clr_visitor *visit;
    void *context;
};

/* Parts of a log are split into lines ahead, on other threads. */
enum { PART_SIZE = 256 << 10, PARTS_AHEAD = 8 };

/* A line that is neither a usual call or allocation nor a stack. */
struct other_line {
    struct cursor line;
    uint64_t number;
    size_t activities_before;
};

/* Its lines are numbered from 1. */
struct part {
    _Alignas(64) struct lines lines;
    VEC(struct clr_activity) activities;
    VEC(struct other_line) others;
};

static strata_error *fault(struct reader *reader, int kind)
{
    fault_add(&reader->faults[kind], reader->lines.number);
    return NULL;
}

static inline strata_error *deliver(struct reader *reader, struct clr_record *record)
{
    record->time_ns = reader->now_ns;
    record->line = reader->lines.number;
    reader->unused_ns = reader->now_ns + 1;
    return reader->visit(reader->context, record);
}

static strata_error *deliver_with_stack(struct reader *reader, struct clr_record *record)
{
    const struct clr_log *log = reader->log;
    record->stack = idtable_get(&log->stack_ids, record->stack_id);
    if (record->stack == NO_INDEX ||
        (record->kind == CLR_ALLOCATION && log->stacks.items[record->stack].type == NO_INDEX))
        return fault(reader, FAULT_UNKNOWN_STACK);
    return deliver(reader, record);
}

/* For a record whose line has been read to its end. */
static strata_error *deliver_if_sound(struct reader *reader, struct cursor *line, uint64_t tid,
                                      struct clr_record *record)
{
    if (words_remain(line) || line->failed || tid > UINT32_MAX)
        return fault(reader, FAULT_MALFORMED);
    record->tid = (uint32_t)tid;
    return deliver_with_stack(reader, record);
}

static strata_error *read_activity(struct reader *reader, uint8_t letter, struct cursor *line,
                                   struct clr_record record)
{
    uint64_t tid = letter == 'a' ? UNKNOWN_ID : word_number(line);
    uint64_t address = letter == 'c' ? 0 : word_number(line);
    record.kind = letter == 'c' ? CLR_CALL : CLR_ALLOCATION;
    record.numbers = &address;
    record.stack_id = word_number(line);
    return deliver_if_sound(reader, line, tid, &record);
}

static strata_error *read_handle(struct reader *reader, struct cursor *line,
                                 struct clr_record *record)
{
    uint64_t tid = word_number(line), numbers[2] = {word_number(line)};
    numbers[1] = record->kind == CLR_HANDLE_CREATE ? word_number(line) : 0;
    record->numbers = numbers;
    record->stack_id = word_number(line);
    strata_error *error = deliver_if_sound(reader, line, tid, record);
    record->numbers = NULL;
    return error;
}

/* The first pass has read it, and noted its faults. */
static strata_error *read_definition(struct reader *reader, struct cursor *line,
                                     const struct clr_items *items, struct clr_record *record)
{
    record->item = idtable_get(&items->ids, word_number(line));
    if (record->item == NO_INDEX)
        return NULL;
    const struct clr_item *item = &items->list.items[record->item];
    if (!item->is_defined || item->line != reader->lines.number)
        return NULL;
    record->stack = idtable_get(&reader->log->stack_ids, item->stack_id);
    record->stack = record->stack == NO_INDEX ? 0 : record->stack;
    return deliver(reader, record);
}

static strata_error *read_text(struct reader *reader, struct cursor *line,
                               struct clr_record *record)
{
    record->text = clr_text(words_rest(line), &reader->text);
    TRY(buffer_status(&reader->text));
    return check_name(record->text);
}

static strata_error *read_comment(struct reader *reader, struct cursor *line,
                                  struct clr_record *record)
{
    TRY(read_text(reader, line, record));
    reader->now_ns = MAX(reader->now_ns, reader->unused_ns);
    TRY(deliver(reader, record));
    reader->now_ns++;
    return NULL;
}

static strata_error *read_assembly(struct reader *reader, struct cursor *line,
                                   struct clr_record *record)
{
    uint64_t tid = word_number(line);
    reader->numbers.count = 0;
    TRY(vec_push(&reader->numbers, word_number(line)));
    record->numbers = reader->numbers.items;
    TRY(read_text(reader, line, record));
    return deliver_if_sound(reader, line, tid, record);
}

static bool are_ranges(const uint64_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i += GC_RANGE_WIDTH) {
        if (count - i < GC_RANGE_WIDTH || numbers[i + 1] > MAX_CLR_SIZE)
            return false;
    }
    return true;
}

/* Sets the record's kind. False if the numbers do not fit it. */
static bool interpret(uint8_t letter, uint64_t *numbers, size_t count, struct clr_record *record)
{
    record->numbers = numbers;
    record->number_count = count;
    switch (letter) {
    case 'b':
        record->kind = count && numbers[0] ? CLR_GC_START : CLR_GC_END;
        record->numbers++;
        record->number_count--;
        return count >= 3 && are_ranges(numbers + 3, count - 3);
    case 'g':
        record->kind = CLR_GC_COUNTS;
        return count == 3;
    case 'u':
        record->kind = CLR_SURVIVORS;
        return count == 3 && numbers[2] <= MAX_CLR_SIZE;
    case 'v':
        record->kind = CLR_SURVIVORS;
        if (count != 2)
            return false;
        numbers[2] = numbers[1];
        numbers[1] = numbers[0];
        return numbers[2] <= MAX_CLR_SIZE;
    case 'e':
        record->kind = CLR_ROOT;
        return count == 4;
    case 'r':
        record->kind = CLR_ROOT_LIST;
        return true;
    case 'o':
        record->kind = CLR_OBJECT;
        return count >= 3 && numbers[2] <= MAX_CLR_SIZE;
    case 'l':
        record->kind = CLR_FINALIZER;
        return count == 2;
    default:
        return count == 1 && numbers[0] <= UINT32_MAX;
    }
}

static strata_error *read_numbers(struct reader *reader, uint8_t letter, struct cursor *line,
                                  struct clr_record *record)
{
    const struct clr_log *log = reader->log;
    vec_u64 *numbers = &reader->numbers;
    numbers->count = 0;
    while (words_remain(line))
        TRY(vec_push(numbers, word_number(line)));
    TRY(vec_reserve(numbers, 1));
    if (line->failed || !interpret(letter, numbers->items, numbers->count, record))
        return fault(reader, FAULT_MALFORMED);
    if (letter == 'i') {
        reader->now_ns = MAX(reader->now_ns, (int64_t)numbers->items[0] * 1000000);
        return NULL;
    }
    if ((letter == 'g' && log->has_kind['b']) || (letter == 'r' && log->has_kind['e']))
        return NULL;
    if (letter == 'o' &&
        (record->item = idtable_get(&log->types.ids, numbers->items[1])) == NO_INDEX)
        TRY(fault(reader, FAULT_UNKNOWN_TYPE));
    return deliver(reader, record);
}

static strata_error *read_record(struct reader *reader, uint8_t letter, struct cursor line)
{
    const struct clr_log *log = reader->log;
    struct clr_record record = {.tid = UNKNOWN_ID, .start = line.start};
    switch (letter) {
    case 'c':
    case '!':
    case 'a':
        return read_activity(reader, letter, &line, record);
    case 'f':
        record.kind = CLR_FUNCTION;
        return read_definition(reader, &line, &log->functions, &record);
    case 'm':
        record.kind = CLR_MODULE;
        return read_definition(reader, &line, &log->modules, &record);
    case 't':
        record.kind = CLR_TYPE;
        return read_definition(reader, &line, &log->types, &record);
    case 'y':
        record.kind = CLR_ASSEMBLY;
        return read_assembly(reader, &line, &record);
    case 'z':
        record.kind = CLR_COMMENT;
        return read_comment(reader, &line, &record);
    case 'h':
    case 'j':
        record.kind = letter == 'h' ? CLR_HANDLE_CREATE : CLR_HANDLE_DESTROY;
        return read_handle(reader, &line, &record);
    default:
        if (letter && strchr("bguverloi", letter))
            return read_numbers(reader, letter, &line, &record);
        return fault(reader, FAULT_UNKNOWN_KIND);
    }
}

/* Up to seven decimal digits, without a branch for each. Eight bytes can be read. */
static inline uint32_t short_decimal(const uint8_t **at, bool *is_sound)
{
    uint64_t digits = load_u64(*at) ^ 0x3030303030303030;
    uint64_t others = ((digits + 0x7676767676767676) | digits) & 0x8080808080808080;
    unsigned count = (unsigned)__builtin_ctzll(others | (uint64_t)1 << 63) / 8;
    *is_sound &= count > 0;
    *at += count;
    digits = digits << 8 << (56 - 8 * count);
    digits = (digits * 10 + (digits >> 8)) & 0x00FF00FF00FF00FF;
    digits = (digits * 100 + (digits >> 16)) & 0x0000FFFF0000FFFF;
    return (uint32_t)(digits * 10000 + (digits >> 32));
}

/* Takes the next line if it is a call or an allocation spelled just as the profiler writes them,
 * which nearly all lines are. read_record() gives the same for it, only more slowly. */
static inline bool take_usual_activity(struct lines *lines, struct clr_activity *ret)
{
    enum { LONGEST = 64 };
    const uint8_t *start = lines->rest.data, *at = start + 2;
    if (lines->rest.size < LONGEST || !((start[0] == 'c') | (start[0] == '!')) || start[1] != ' ')
        return false;
    bool is_sound = true;
    *ret = (struct clr_activity){
        .line = (uint32_t)lines->number + 1, .start = start, .is_allocation = start[0] == '!'};
    ret->tid = short_decimal(&at, &is_sound);
    is_sound &= *at++ == ' ';
    if (ret->is_allocation) {
        struct cursor address = cursor_over(bytes_at(at, 2 + 16));
        is_sound &= word_take_hex_prefix(&address);
        ret->address = word_hex_digits(&address);
        at = address.at;
        is_sound &= !address.failed && *at++ == ' ';
    }
    ret->stack_id = short_decimal(&at, &is_sound);
    at += *at == '\r';
    if (!is_sound || *at++ != '\n')
        return false;
    lines->rest = bytes_at(at, lines->rest.size - (size_t)(at - start));
    lines->number++;
    return true;
}

static strata_error *split_part(struct part *part, struct bytes text)
{
    struct lines lines = {text};
    size_t count = 0;
    part->activities.count = part->others.count = 0;
    for (struct cursor line;;) {
        if (count == part->activities.capacity) {
            part->activities.count = count;
            TRY(vec_reserve(&part->activities, 1024));
        }
        if (take_usual_activity(&lines, &part->activities.items[count])) {
            count++;
            continue;
        }
        if (!lines_next(&lines, &line))
            break;
        uint8_t letter = lower_case(*line.at);
        if ((letter != 'n' && letter != 's') || (cursor_left(&line) > 1 && !is_blank(line.at[1])))
            TRY(vec_push(&part->others, (struct other_line){line, lines.number, count}));
    }
    part->activities.count = count;
    part->lines = lines;
    return NULL;
}

static strata_error *deliver_activities(struct reader *reader, struct clr_activity *activities,
                                        size_t count, uint64_t lines_before)
{
    for (size_t i = 0; i < count; i++) {
        const struct clr_activity *activity = &activities[i];
        if (reader->count && i % CLR_ACTIVITIES_AT_A_TIME == 0)
            reader->count(reader->context, &activities[i], MIN(count - i, CLR_ACTIVITIES_AT_A_TIME),
                          reader->now_ns);
        if (activity->is_counted) {
            reader->unused_ns = reader->now_ns + 1;
            continue;
        }
        struct clr_record record = {.kind = activity->is_allocation ? CLR_ALLOCATION : CLR_CALL,
                                    .tid = activity->tid,
                                    .stack_id = activity->stack_id,
                                    .numbers = &activity->address,
                                    .start = activity->start};
        reader->lines.number = lines_before + activity->line;
        TRY(deliver_with_stack(reader, &record));
    }
    return NULL;
}

static strata_error *deliver_part(struct reader *reader, const struct part *part)
{
    uint64_t lines_before = reader->lines.number;
    size_t done = 0;
    for (size_t i = 0; i < part->others.count; i++) {
        struct other_line other = part->others.items[i];
        TRY(deliver_activities(reader, part->activities.items + done,
                               other.activities_before - done, lines_before));
        done = other.activities_before;
        reader->lines.number = lines_before + other.number;
        uint8_t letter = lower_case(cursor_u8(&other.line));
        word_end(&other.line);
        TRY(other.line.failed ? fault(reader, FAULT_UNKNOWN_KIND)
                              : read_record(reader, letter, other.line));
    }
    TRY(deliver_activities(reader, part->activities.items + done, part->activities.count - done,
                           lines_before));
    reader->lines.number = lines_before + part->lines.number;
    if (lines_are_cut(&part->lines))
        fault_add(&reader->faults[FAULT_CUT], reader->lines.number + 1);
    return pass_reach(&reader->pass, part->lines.rest.data);
}

struct stream {
    struct part parts[PARTS_AHEAD];
    struct reader reader;
    VEC(struct bytes) texts;
};

static strata_error *split_ahead(void *context, size_t index, unsigned worker)
{
    (void)worker;
    struct stream *stream = context;
    return split_part(&stream->parts[index % PARTS_AHEAD], stream->texts.items[index]);
}

static strata_error *deliver_next(void *context, size_t index, unsigned worker)
{
    (void)worker;
    struct stream *stream = context;
    return deliver_part(&stream->reader, &stream->parts[index % PARTS_AHEAD]);
}

/* Cuts near every PART_SIZE bytes, after a line. */
static strata_error *cut_parts(struct stream *stream)
{
    struct pass pass = stream->reader.pass;
    for (struct bytes rest = stream->reader.lines.rest; rest.size;) {
        const uint8_t *end = rest.size > PART_SIZE
                                 ? memchr(rest.data + PART_SIZE, '\n', rest.size - PART_SIZE)
                                 : NULL;
        size_t size = end ? (size_t)(end + 1 - rest.data) : rest.size;
        TRY(vec_push(&stream->texts, bytes_at(rest.data, size)));
        rest = bytes_at(rest.data + size, rest.size - size);
        TRY(pass_reach(&pass, rest.data));
    }
    return NULL;
}

static strata_error *read_and_free(struct stream *stream, const struct work *work)
{
    strata_error *error = cut_parts(stream);
    if (!error)
        error = work_pipeline(work, stream->texts.count, PARTS_AHEAD, split_ahead, deliver_next,
                              stream);
    for (size_t i = 0; i < PARTS_AHEAD; i++) {
        vec_free(&stream->parts[i].activities);
        vec_free(&stream->parts[i].others);
    }
    vec_free(&stream->texts);
    vec_free(&stream->reader.numbers);
    buffer_free(&stream->reader.text);
    return error;
}

strata_error *clr_read_all(const struct clr_log *log, const struct work *work, clr_visitor *visit,
                           void *context, int64_t *end_ns)
{
    return clr_count_all(log, work, NULL, visit, context, end_ns);
}

strata_error *clr_count_all(const struct clr_log *log, const struct work *work, clr_counter *count,
                            clr_visitor *visit, void *context, int64_t *end_ns)
{
    struct stream stream = {
        .reader = {.log = log,
                   .lines = {log->file->contents},
                   .pass = {&log->file->members.items[0]->blob, work, "reading records"},
                   .count = count,
                   .visit = visit,
                   .context = context}};
    const struct reader *reader = &stream.reader;
    TRY(read_and_free(&stream, work));
    if (end_ns)
        *end_ns = MAX(reader->now_ns / 1000000 * 1000000, reader->unused_ns - 1);
    return faults_report(reader->faults, fault_kinds, FAULT_COUNT, "line", &log->file->notes);
}

strata_error *clr_read_part(const struct clr_log *log, struct lines lines, int64_t start_ns,
                            clr_visitor *visit, void *context)
{
    struct stream stream = {
        .reader = {
            .log = log, .lines = lines, .now_ns = start_ns, .visit = visit, .context = context}};
    return read_and_free(&stream, &(struct work){.threads = 1});
}

double clr_generation_sizes(const struct clr_record *record, double ret[CLR_GENERATIONS])
{
    double total = record->number_count > GC_RANGES_FROM ? 0 : NAN;
    for (size_t i = 0; i < CLR_GENERATIONS; i++)
        ret[i] = total;
    for (size_t i = GC_RANGES_FROM; i < record->number_count; i += GC_RANGE_WIDTH) {
        const uint64_t *range = &record->numbers[i];
        ret[MIN(range[3], CLR_GENERATIONS - 1)] += (double)range[1];
        total += (double)range[1];
    }
    return total;
}

int clr_counted_generation(const struct clr_record *record, uint64_t counts[3])
{
    int oldest = -1;
    for (int i = 0; i <= OLDEST_GENERATION; i++) {
        oldest = record->numbers[i] > counts[i] ? i : oldest;
        counts[i] = record->numbers[i];
    }
    return oldest;
}
