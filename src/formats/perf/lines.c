#include "formats/perf/lines.h"

#include "base/text.h"
#include "formats/import.h"
#include "symbols/demangle.h"

/* A command has at most 15 letters, so a heading's fixed part is within this many words. */
enum { MOST_WORDS = 16 };

static struct bytes from(struct bytes text, size_t offset)
{
    return bytes_at(text.data + offset, text.size - offset);
}

static struct bytes next_word(struct bytes *rest)
{
    struct bytes word = bytes_of("");
    *rest = text_trim(*rest);
    text_next_piece(rest, ' ', &word);
    return word;
}

static uint8_t last_letter(struct bytes text)
{
    return text.size ? text.data[text.size - 1] : 0;
}

static bool parse_id(struct bytes word, uint32_t *ret)
{
    uint64_t id = UNKNOWN_ID;
    bool is_id = bytes_are(word, "-1") || (text_to_u64(word, &id) && id < UNKNOWN_ID);
    *ret = (uint32_t)id;
    return is_id;
}

static bool parse_ids(struct bytes word, struct perf_heading *ret)
{
    struct bytes pid = word, tid = word;
    ret->pid = UNKNOWN_ID;
    if (!memchr(word.data, '/', word.size))
        return parse_id(word, &ret->tid);
    text_next_piece(&tid, '/', &pid);
    return parse_id(pid, &ret->pid) && parse_id(tid, &ret->tid);
}

static bool is_cpu(struct bytes word)
{
    uint32_t number;
    return word.size > 2 && word.data[0] == '[' && last_letter(word) == ']' &&
           parse_id(bytes_at(word.data + 1, word.size - 2), &number);
}

/* The letters of -F +misc, such as K for kernel mode. */
static bool is_mode(struct bytes word)
{
    return word.size && word.size <= 3 && strchr("KUHGgMES", word.data[0]);
}

static bool parse_time(struct bytes word, int64_t *ret)
{
    struct bytes whole, fraction = bytes_at(word.data, word.size - 1);
    uint64_t seconds, parts;
    if (last_letter(word) != ':' || !text_next_piece(&fraction, '.', &whole) ||
        !text_to_u64(whole, &seconds) || seconds > 4000000000 || fraction.size > 9 ||
        !text_to_u64(fraction, &parts))
        return false;
    for (size_t i = fraction.size; i < 9; i++)
        parts *= 10;
    *ret = (int64_t)(seconds * 1000000000 + parts);
    return true;
}

/* "cycles:ppp", "cpu_core/cycles:P/" and "cpu_atom/cycles/P" are all "cycles". */
static struct bytes event_name(struct bytes word)
{
    struct bytes name = word, unit;
    if (bytes_start_with(word, "cpu") && memchr(word.data, '/', word.size)) {
        text_next_piece(&word, '/', &unit);
        text_next_piece(&word, '/', &name);
    } else {
        text_next_piece(&word, '/', &name);
    }
    size_t size = name.size;
    while (size && name.data[size - 1] && strchr("ukhIGHpPSDWeb", name.data[size - 1]))
        size--;
    return size && name.data[size - 1] == ':' ? bytes_at(name.data, size - 1) : name;
}

/* The number of words up to and including the ids. Numbers in a command look like ids, so they
 * are found from the right: before the time, or failing that before the event or the end. */
static size_t find_ids(const struct bytes *words, size_t count, struct perf_heading *ret)
{
    size_t end = 0;
    while (end < count && !parse_time(words[end], &ret->time_ns))
        end++;
    if (end == count) {
        for (end = MIN(count, 2); end < count && last_letter(words[end]) != ':';)
            end++;
        if (end < count && end > 2 && (is_cpu(words[end - 2]) || parse_ids(words[end - 2], ret)) &&
            !is_cpu(words[end - 1]))
            end--; /* the period */
    }
    end -= end && ret->time_ns >= 0 && is_mode(words[end - 1]);
    end -= end && is_cpu(words[end - 1]);
    return end && parse_ids(words[end - 1], ret) ? end : 0;
}

bool perf_parse_heading(struct bytes line, struct perf_heading *ret)
{
    struct bytes words[MOST_WORDS], rest = line = text_trim(line);
    size_t count = 0;
    while (count < MOST_WORDS && rest.size)
        words[count++] = next_word(&rest);
    *ret = (struct perf_heading){.time_ns = -1, .event = bytes_of("")};
    size_t at = find_ids(words, count, ret);
    if (!at)
        return false;
    ret->command = text_trim(bytes_at(line.data, (size_t)(words[at - 1].data - line.data)));
    at += at < count && is_cpu(words[at]);
    if (ret->time_ns >= 0)
        at += 1 + is_mode(words[at]);
    ret->is_sample = at >= count || !bytes_start_with(words[at], "PERF_RECORD_");
    /* Without an event after it, a number may be the address of the only frame. */
    if (at < count && (at + 1 == count || last_letter(words[at + 1]) == ':'))
        at += text_to_u64(words[at], &ret->period);
    if (at < count && last_letter(words[at]) == ':') {
        ret->event = event_name(bytes_at(words[at].data, words[at].size - 1));
        at++;
    }
    ret->rest = from(line, at < count ? (size_t)(words[at].data - line.data) : line.size);
    return true;
}

/* Where " (BINARY)" starts at the end of the text, or its size. A path starts with a slash. */
static size_t find_binary(struct bytes text)
{
    if (last_letter(text) != ')')
        return text.size;
    for (size_t i = 0; i + 2 < text.size; i++) {
        if (text.data[i] == '(' && text.data[i + 1] == '/' && (!i || text.data[i - 1] == ' '))
            return i;
    }
    for (size_t i = text.size, depth = 0; i > 0; i--) {
        depth += text.data[i - 1] == ')';
        if (text.data[i - 1] == '(' && !--depth)
            return i == 1 || text.data[i - 2] == ' ' ? i - 1 : text.size;
    }
    return text.size;
}

static struct bytes without_offset(struct bytes symbol)
{
    size_t size = symbol.size;
    while (size && hex_digit_value(symbol.data[size - 1]) >= 0)
        size--;
    struct bytes head = bytes_at(symbol.data, size);
    return text_ends_with_nocase(head, "+0x") ? bytes_at(symbol.data, size - 3) : symbol;
}

bool perf_parse_frame(struct bytes line, struct perf_frame *ret)
{
    struct bytes address = next_word(&line);
    for (size_t i = 0; i < address.size; i++) {
        if (hex_digit_value(address.data[i]) < 0)
            return false;
    }
    size_t open = find_binary(line);
    ret->symbol = without_offset(text_trim(bytes_at(line.data, open)));
    ret->binary =
        open < line.size ? bytes_at(line.data + open + 1, line.size - open - 2) : bytes_of("");
    return address.size && address.size <= 16;
}

/* .NET's map has "instance void [Module] Space.Type::Method(int32)[Tier]". */
static void name_dotnet_method(struct bytes symbol, struct buffer *scratch, struct frame_text *ret)
{
    buffer_clear(scratch);
    ret->module = demangle_managed(symbol, scratch);
    if (ret->module.size)
        ret->function = buffer_contents(scratch);
}

/* V8's map has "JS:*name file:line:column", where the mark gives the tier. */
static bool name_script_function(struct bytes symbol, struct frame_text *ret)
{
    static const char *const prefixes[] = {"JS:", "LazyCompile:", "Function:", "Script:", "Eval:"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        size_t size = strlen(prefixes[i]);
        if (symbol.size <= size + 1 || !bytes_start_with(symbol, prefixes[i]))
            continue;
        ret->function = text_trim(from(symbol, size + (strchr("*~^+", symbol.data[size]) != NULL)));
        ret->kind = FRAME_SCRIPT;
        return true;
    }
    return false;
}

struct frame_text perf_frame_text(struct perf_frame frame, struct buffer *scratch)
{
    struct frame_text text = {.function = frame.symbol, .kind = FRAME_NATIVE};
    struct bytes file = path_last_component(frame.binary);
    bool has_binary = frame.binary.size && !bytes_are(frame.binary, "[unknown]");
    /* These names hold a process id, which would keep two runs from matching. */
    bool is_jitted = (bytes_start_with(file, "perf-") && text_ends_with_nocase(file, ".map")) ||
                     bytes_start_with(file, "jitted-");
    if (is_jitted)
        text.kind = FRAME_MANAGED;
    else if (has_binary)
        frame_text_set_binary(&text, frame.binary);
    if (!frame.symbol.size || bytes_are(frame.symbol, "[unknown]")) {
        text.function = bytes_of("?");
        text.module = text.module.size ? text.module : text.function;
        text.flags = FRAME_UNRESOLVED;
    } else if (is_jitted && !name_script_function(frame.symbol, &text)) {
        name_dotnet_method(frame.symbol, scratch, &text);
    }
    return text;
}
