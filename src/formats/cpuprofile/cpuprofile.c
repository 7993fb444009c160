/* V8's .cpuprofile, from Node's --cpu-prof and the browsers' developer tools: a tree of nodes, the
 * node of each sample, and the microseconds since the sample before.
 *
 * The older form, which the v8-profiler packages still write, nests its nodes below "head", counts
 * lines from 1, and has "timestamps" in microseconds but a start and an end in seconds. */
#include "base/words.h"
#include "formats/import.h"
#include "formats/json_reader.h"
#include "formats/linked_stacks.h"

/* Where the parts are. */
struct cpuprofile {
    struct json_reader nodes, samples, times;
    double start_us, end_us;
    bool is_nested;
    size_t sample_count, time_count;
};

/* Its texts are raw. */
struct call_frame {
    struct bytes function, url;
    uint32_t line; /* from 1; 0 for none */
};

struct node {
    struct call_frame call;
    uint32_t id, hits;
    uint32_t link; /* of a nested node, whose id may follow its children */
};

struct tick {
    double time_us;
    uint32_t link, order;
};

struct reading {
    struct strata_file *file;
    const struct profile_request *request;
    struct importer importer;
    struct pass pass;
    struct stack_links links;
    vec_u32 hits; /* for each link; NO_INDEX until its node is met */
    uint32_t idle_frame;
    VEC(struct node) open_nodes;
    VEC(struct tick) ticks;
    struct buffer function, url;
};

static enum confidence recognise(struct bytes head, bool is_whole)
{
    (void)is_whole;
    struct json_reader reader = json_reader_over(head);
    struct bytes key;
    for (bool is_in = json_enter(&reader, '{'); is_in && json_next_member(&reader, &key);) {
        struct json_reader value = json_skip(&reader);
        if (bytes_are(key, "timeDeltas"))
            return SURELY_THIS_FORMAT;
        bool is_nested = bytes_are(key, "head");
        if (!(is_nested || (bytes_are(key, "nodes") && json_enter(&value, '['))) ||
            !json_enter(&value, '{'))
            continue;
        for (; json_next_member(&value, &key); json_skip(&value)) {
            /* A sampled heap profile has a "head" too, with neither of these. */
            if (is_nested ? bytes_are(key, "hitCount") || bytes_are(key, "bailoutReason")
                          : bytes_are(key, "callFrame"))
                return SURELY_THIS_FORMAT;
        }
    }
    return NOT_THIS_FORMAT;
}

static size_t count_numbers(struct json_reader array)
{
    size_t count = 0;
    for (bool is_in = json_enter(&array, '['); is_in && json_next_item(&array);)
        count += !isnan(json_number(&array));
    return count;
}

static strata_error *open_cpuprofile(struct strata_file *file, const struct work *work)
{
    (void)work;
    struct cpuprofile *parts = file->state = arena_new(&file->arena, struct cpuprofile, 1);
    TRY(allocated(parts));
    struct json_reader reader = json_reader_over(file->contents);
    struct bytes key;
    for (bool is_in = json_enter(&reader, '{'); is_in && json_next_member(&reader, &key);) {
        struct json_reader value = json_skip(&reader);
        parts->is_nested |= bytes_are(key, "head");
        if (bytes_are(key, "nodes") || bytes_are(key, "head"))
            parts->nodes = value;
        else if (bytes_are(key, "samples"))
            parts->samples = value;
        else if (bytes_are(key, "timeDeltas") || bytes_are(key, "timestamps"))
            parts->times = value;
        else if (bytes_are(key, "startTime"))
            parts->start_us = json_number(&value);
        else if (bytes_are(key, "endTime"))
            parts->end_us = json_number(&value);
    }
    if (parts->is_nested) {
        /* The seconds are often whole, so they say nothing of the first or the last sample. */
        struct json_reader times = parts->times;
        parts->end_us = parts->start_us =
            json_enter(&times, '[') && json_next_item(&times) ? json_number(&times) : 0;
    }
    parts->sample_count = count_numbers(parts->samples);
    parts->time_count = count_numbers(parts->times);
    if (reader.cursor.failed)
        return notes_add(&file->notes, NOTE_TRUNCATED,
                         "The JSON is cut or damaged at byte %zu; what comes before is shown.",
                         cursor_offset(&reader.cursor));
    if (parts->time_count && parts->time_count != parts->sample_count)
        return notes_add(&file->notes, NOTE_TRUNCATED, "There are %zu samples but %zu times.",
                         parts->sample_count, parts->time_count);
    return NULL;
}

static strata_error *list_metrics(struct strata_file *file, const struct work *work,
                                  metric_names *ret)
{
    (void)work;
    const struct cpuprofile *parts = file->state;
    if (parts->sample_count && parts->time_count) {
        TRY(vec_push(ret, "cpu"));
        TRY(vec_push(ret, "wall"));
    }
    return vec_push(ret, "samples");
}

/* The file's name, and with it the package's, since many packages have an index.js. */
static struct bytes script_name(struct bytes url)
{
    static const char packages[] = "node_modules/";
    struct bytes name = url;
    if (bytes_start_with(url, "node:") || !text_next_piece(&url, '?', &name))
        return name;
    for (size_t i = name.size; i > 0; i--) {
        struct bytes tail = bytes_at(name.data + i - 1, name.size - i + 1);
        if (bytes_start_with(tail, packages))
            return bytes_at(tail.data + strlen(packages), tail.size - strlen(packages));
    }
    return path_last_component(name);
}

/* Leaves `*ret` as it is for the root. */
static strata_error *intern_frame(struct reading *reading, struct call_frame call, uint32_t *ret)
{
    struct buffer *function = &reading->function;
    buffer_clear(function);
    buffer_clear(&reading->url);
    buffer_json_unescaped(function, call.function);
    /* Such a URL is the script's whole text. */
    buffer_json_unescaped(&reading->url,
                          bytes_start_with(call.url, "data:") ? bytes_of("data:") : call.url);
    if (!function->size)
        buffer_printf(function, call.line ? "(anonymous at line %u)" : "(anonymous)", call.line);
    TRY(buffer_status(function));
    TRY(buffer_status(&reading->url));
    struct bytes url = buffer_contents(&reading->url);
    struct frame_text text = {.module = script_name(url),
                              .module_path = url,
                              .function = buffer_contents(function),
                              .kind = url.size ? FRAME_SCRIPT : FRAME_NATIVE};
    if (reading->request->wants_lines && call.line) {
        text.file = url;
        text.line = call.line;
    }
    if (!url.size && bytes_are(text.function, "(root)"))
        return NULL;
    TRY(profile_frame(reading->importer.profile, &text, ret));
    if (!url.size && bytes_are(text.function, "(idle)"))
        reading->idle_frame = *ret;
    return NULL;
}

static strata_error *define_node(struct reading *reading, const struct node *node)
{
    TRY(vec_extend(&reading->hits, (size_t)node->link + 1, 0xFF));
    reading->hits.items[node->link] = node->hits == NO_INDEX ? 0 : node->hits;
    return intern_frame(reading, node->call, &reading->links.list.items[node->link].frame);
}

static void read_call_member(struct json_reader *reader, struct bytes key, uint32_t first_line,
                             struct call_frame *call)
{
    if (bytes_are(key, "functionName")) {
        call->function = json_raw_string(reader);
    } else if (bytes_are(key, "url")) {
        call->url = json_raw_string(reader);
    } else if (bytes_are(key, "lineNumber")) {
        uint32_t line = json_index(reader);
        call->line = line == NO_INDEX ? 0 : line + 1 - first_line;
    } else {
        json_skip(reader);
    }
}

static void read_node_member(struct json_reader *reader, struct bytes key, struct node *node)
{
    if (bytes_are(key, "id")) {
        node->id = json_index(reader);
    } else if (bytes_are(key, "hitCount")) {
        node->hits = json_index(reader);
    } else if (bytes_are(key, "callFrame")) {
        for (bool is_in = json_enter(reader, '{'); is_in && json_next_member(reader, &key);)
            read_call_member(reader, key, 0, &node->call);
    } else {
        read_call_member(reader, key, 1, &node->call);
    }
}

static strata_error *read_listed_node(struct reading *reading, struct json_reader *reader)
{
    struct node node = {.id = NO_INDEX};
    uint32_t parent = NO_INDEX, other;
    struct json_reader children = {0};
    struct bytes key;
    for (bool is_in = json_enter(reader, '{'); is_in && json_next_member(reader, &key);) {
        if (bytes_are(key, "parent"))
            parent = json_index(reader);
        else if (bytes_are(key, "children"))
            children = json_skip(reader);
        else
            read_node_member(reader, key, &node);
    }
    if (reader->cursor.failed || node.id == NO_INDEX)
        return NULL;
    TRY(stack_links_intern(&reading->links, node.id, &node.link));
    TRY(define_node(reading, &node));
    if (parent != NO_INDEX) {
        TRY(stack_links_intern(&reading->links, parent, &other));
        reading->links.list.items[node.link].caller = other;
    }
    for (bool is_in = json_enter(&children, '['); is_in && json_next_item(&children);) {
        TRY(stack_links_intern(&reading->links, json_index(&children), &other));
        reading->links.list.items[other].caller = node.link;
    }
    if (children.cursor.failed)
        cursor_fail(&reader->cursor);
    return NULL;
}

static strata_error *read_listed_nodes(struct reading *reading, struct json_reader *reader)
{
    for (bool is_in = json_enter(reader, '['); is_in && json_next_item(reader);) {
        TRY(read_listed_node(reading, reader));
        TRY(pass_reach(&reading->pass, reader->cursor.at));
    }
    return NULL;
}

static strata_error *open_node(struct reading *reading, struct json_reader *reader)
{
    if (reading->open_nodes.count > MAX_STACK_DEPTH)
        return error_limit("a stack is more than %d frames deep", MAX_STACK_DEPTH);
    struct node node = {.id = NO_INDEX};
    TRY(stack_links_add(&reading->links, &node.link));
    if (reading->open_nodes.count)
        reading->links.list.items[node.link].caller = vec_last(&reading->open_nodes).link;
    if (!json_enter(reader, '{'))
        cursor_fail(&reader->cursor);
    TRY(pass_reach(&reading->pass, reader->cursor.at));
    return vec_push(&reading->open_nodes, node);
}

static strata_error *read_nested_nodes(struct reading *reading, struct json_reader *reader)
{
    TRY(open_node(reading, reader));
    while (reading->open_nodes.count) {
        struct node *node = &vec_last(&reading->open_nodes);
        struct bytes key;
        bool has_child = false;
        if (!json_next_member(reader, &key)) {
            TRY(define_node(reading, node));
            if (idtable_get(&reading->links.ids, node->id) == NO_INDEX)
                TRY(idtable_add(&reading->links.ids, node->id, node->link));
            has_child = --reading->open_nodes.count && json_next_item(reader);
        } else if (bytes_are(key, "children")) {
            has_child = json_enter(reader, '[') && json_next_item(reader);
        } else {
            read_node_member(reader, key, node);
        }
        if (has_child)
            TRY(open_node(reading, reader));
    }
    return NULL;
}

static int by_time(const void *left, const void *right)
{
    const struct tick *a = left, *b = right;
    return a->time_us != b->time_us ? COMPARE(a->time_us, b->time_us) : COMPARE(a->order, b->order);
}

/* V8 writes some samples out of order, with a negative delta. */
static strata_error *read_ticks(struct reading *reading, struct cpuprofile parts, size_t count)
{
    double time_us = 0;
    bool is_ordered = true;
    json_enter(&parts.samples, '[');
    json_enter(&parts.times, '[');
    for (uint32_t i = 0; i < count && json_next_item(&parts.samples); i++) {
        uint32_t link = idtable_get(&reading->links.ids, json_index(&parts.samples));
        double delta =
            i < parts.time_count && json_next_item(&parts.times) ? json_number(&parts.times) : 0;
        if (parts.is_nested && i < parts.time_count)
            delta -= parts.start_us + time_us;
        if (!(fabs(time_us += delta) < 1e15))
            return error_bad_input("the time of sample %u is out of range", i + 1);
        is_ordered &= delta >= 0;
        TRY(vec_push(&reading->ticks, (struct tick){time_us, link, i}));
    }
    if (!is_ordered)
        vec_sort(&reading->ticks, by_time);
    return NULL;
}

static strata_error *add_sample(struct reading *reading, uint32_t link, struct sample sample)
{
    struct stack_place place = {EMPTY_STACK, 0};
    if (link == NO_INDEX || reading->hits.items[link] == NO_INDEX) {
        TRY(notes_add(&reading->file->notes, NOTE_TRUNCATED,
                      "Some samples name a node that is not in the file, and have no stack."));
    } else {
        uint32_t frame = reading->links.list.items[link].frame;
        if (frame != NO_INDEX && frame == reading->idle_frame && !reading->request->wants_idle &&
            strcmp(reading->request->metric, "cpu") == 0)
            return NULL;
        TRY(stack_links_place(&reading->links, reading->importer.profile, link, &place));
    }
    sample.stack = place.stack;
    return sample.weight ? importer_sample(&reading->importer, sample) : NULL;
}

/* A sample lasts until the next. The last lasts to the end, but no longer than the average. */
static strata_error *add_ticks(struct reading *reading, const struct cpuprofile *parts)
{
    const struct tick *ticks = reading->ticks.items;
    size_t count = reading->ticks.count;
    double last_us = ticks[count - 1].time_us, left_us = parts->end_us - parts->start_us - last_us;
    double mean_us = count > 1 ? (last_us - ticks[0].time_us) / (double)(count - 1) : last_us;
    double end_us = last_us + fmax(0, left_us > 0 ? fmin(left_us, mean_us) : mean_us);
    for (size_t i = 0; i < count; i++) {
        uint32_t ahead = ticks[MIN(i + 16, count - 1)].link;
        if (ahead != NO_INDEX) {
            __builtin_prefetch(&reading->links.list.items[ahead]);
            __builtin_prefetch(&reading->hits.items[ahead]);
        }
        struct sample sample = {.time_ns = ms_to_ns(ticks[i].time_us / 1000), .weight = 1};
        if (reading->importer.profile->weights_are_spans)
            sample.weight =
                ms_to_ns((i + 1 < count ? ticks[i + 1].time_us : end_us) / 1000) - sample.time_ns;
        TRY(add_sample(reading, ticks[i].link, sample));
    }
    return NULL;
}

static strata_error *read_all(struct reading *reading)
{
    const struct cpuprofile *parts = reading->file->state;
    struct profile *profile = reading->importer.profile;
    struct json_reader nodes = parts->nodes;
    TRY(parts->is_nested ? read_nested_nodes(reading, &nodes) : read_listed_nodes(reading, &nodes));
    TRY(vec_extend(&reading->hits, reading->links.list.count, 0xFF));
    if (nodes.cursor.failed && !notes_find(&reading->file->notes, NOTE_TRUNCATED))
        TRY(notes_add(&reading->file->notes, NOTE_TRUNCATED, "The nodes are damaged at byte %zu.",
                      cursor_offset(&nodes.cursor)));
    if (reading->request->wants_lines)
        TRY(notes_add(&profile->notes, NOTE_INFO, "Lines are those on which functions start."));
    profile->weights_are_spans = profile->metric.unit == UNIT_MS;
    profile->has_times = parts->time_count &&
                         (profile->weights_are_spans || parts->time_count >= parts->sample_count);
    TRY(read_ticks(reading, *parts,
                   profile->weights_are_spans ? MIN(parts->sample_count, parts->time_count)
                                              : parts->sample_count));
    if (reading->ticks.count)
        return add_ticks(reading, parts);
    /* Hit counts miss a few samples, so they serve only where there is nothing else. */
    for (uint32_t link = 0; link < reading->hits.count; link++) {
        if (reading->hits.items[link] != NO_INDEX)
            TRY(add_sample(reading, link, (struct sample){.weight = reading->hits.items[link]}));
    }
    return NULL;
}

static strata_error *read_profile(struct strata_file *file, const struct profile_request *request,
                                  struct profile *ret)
{
    uint32_t thread;
    TRY(profile_init(ret, metric_find(request->metric), request));
    TRY(profile_thread(ret, NO_INDEX, UNKNOWN_ID, &thread));
    struct reading reading = {.file = file,
                              .request = request,
                              .importer.profile = ret,
                              .pass = {&file->members.items[0]->blob, request->work, "reading"},
                              .idle_frame = NO_INDEX};
    strata_error *error = read_all(&reading);
    if (!error)
        error = importer_flush(&reading.importer);
    importer_free(&reading.importer);
    stack_links_free(&reading.links);
    vec_free(&reading.hits);
    vec_free(&reading.open_nodes);
    vec_free(&reading.ticks);
    buffer_free(&reading.function);
    buffer_free(&reading.url);
    return error;
}

const struct format cpuprofile_format = {
    .name = "cpuprofile",
    .description = "V8 .cpuprofile",
    .is_text = true,
    .recognise = recognise,
    .open = open_cpuprofile,
    .describe = describe_imported,
    .metrics = list_metrics,
    .profile = read_profile,
};
