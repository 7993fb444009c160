/* The collections and compilations of a cperf trace. Each is a start and the next end of the same
 * thing on the same OS thread, so one may lie within another. */
#include "formats/cperf/log.h"
#include "model/gc_log.h"
#include "model/jit_log.h"
#include "model/log_events.h"
#include "model/memory_summary.h"

/* Sizes are records of their own. They belong to a collection's start or end if this close to it.
 */
enum { NEARBY_MS = 2 };

static const struct fault_kind unpaired = {NOTE_INFO, "A start that has no end",
                                           "its duration is unknown"};

/* The starts that await their end. */
struct open_spans {
    struct idmap indexes;
    vec_u64 lines; /* by span; 0 once it has ended */
};

static strata_error *open_span(struct open_spans *open, uint64_t key,
                               const struct cperf_record *record)
{
    TRY(idmap_put(&open->indexes, key, (uint32_t)record->numbers[0], (uint32_t)open->lines.count));
    return vec_push(&open->lines, record->line);
}

/* NO_INDEX if it never started. */
static uint32_t close_span(struct open_spans *open, uint64_t key, const struct cperf_record *record)
{
    uint32_t index = idmap_remove(&open->indexes, key, (uint32_t)record->numbers[0]);
    if (index != NO_INDEX)
        open->lines.items[index] = 0;
    return index;
}

static strata_error *finish_spans(struct open_spans *open, strata_error *error, struct notes *notes)
{
    struct fault fault = {0};
    for (size_t i = 0; i < open->lines.count; i++) {
        if (open->lines.items[i])
            fault_add(&fault, open->lines.items[i]);
    }
    idmap_free(&open->indexes);
    vec_free(&open->lines);
    return error ? error : faults_report(&fault, &unpaired, 1, "line", notes);
}

struct collector {
    struct gc_log *gc;
    const struct scope *scope;
    struct memory_summary *summary;
    uint32_t process, last_ended;
    struct open_spans open;
    double sizes[CPERF_GENERATION_COUNT], total, sizes_ms; /* the latest */
};

static strata_error *start_collection(struct collector *collector,
                                      const struct cperf_record *record)
{
    struct collection collection = unknown_collection();
    collection.process = collector->process;
    collection.tid = (uint32_t)record->numbers[0];
    collection.number = (uint32_t)collector->gc->collections.count + 1;
    collection.generation = (uint32_t)record->numbers[1];
    collection.reason = record->numbers[2] ? "Induced" : NULL;
    collection.start_ms = collection.pause_start_ms = (double)record->time_ms;
    bool has_sizes = fabs(collection.start_ms - collector->sizes_ms) <= NEARBY_MS;
    collection.before_bytes = has_sizes ? collector->total : NAN;
    if (collector->summary && scope_has_time(collector->scope, collection.start_ms))
        memory_summary_add_collection(collector->summary, (int)collection.generation,
                                      record->numbers[2], has_sizes ? collector->sizes : NULL);
    collector->last_ended = NO_INDEX;
    TRY(open_span(&collector->open, 0, record));
    return vec_push(&collector->gc->collections, collection);
}

static void take_sizes(struct collector *collector, const struct cperf_record *record)
{
    collector->sizes_ms = (double)record->time_ms;
    collector->total = 0;
    for (size_t i = 0; i < CPERF_GENERATION_COUNT; i++)
        collector->total += collector->sizes[i] = (double)record->numbers[i];
    if (collector->last_ended == NO_INDEX)
        return;
    struct collection *ended = &collector->gc->collections.items[collector->last_ended];
    collector->last_ended = NO_INDEX;
    if (collector->sizes_ms - (ended->start_ms + ended->duration_ms) <= NEARBY_MS) {
        ended->after_bytes = collector->total;
        memcpy(ended->area_bytes, collector->sizes, sizeof collector->sizes);
    }
}

static strata_error *collect_record(void *context, const struct cperf_record *record)
{
    struct collector *collector = context;
    if (record->kind == CPERF_GC_START)
        return start_collection(collector, record);
    if (record->kind == CPERF_GENERATIONS)
        take_sizes(collector, record);
    if (record->kind == CPERF_GC_END &&
        (collector->last_ended = close_span(&collector->open, 0, record)) != NO_INDEX) {
        struct collection *ended = &collector->gc->collections.items[collector->last_ended];
        ended->duration_ms = ended->pause_ms = MAX((double)record->time_ms - ended->start_ms, 0);
    }
    return NULL;
}

strata_error *cperf_count_collections(const struct cperf_log *log, const struct work *work,
                                      const struct scope *scope, struct gc_log *gc,
                                      struct memory_summary *summary)
{
    struct collector collector = {gc, scope, summary, .last_ended = NO_INDEX, .sizes_ms = NAN};
    TRY(cperf_add_process(log, &gc->processes, &collector.process));
    strata_error *error = cperf_read_all(log, work, collect_record, &collector, &gc->end_ms);
    return finish_spans(&collector.open, error, &gc->notes);
}

strata_error *cperf_collections(struct strata_file *file, const struct work *work,
                                struct gc_log *ret)
{
    const struct cperf_log *log = file->state;
    ret->is_recorded = !log->is_from_earlier_writer;
    return cperf_count_collections(log, work, NULL, ret, NULL);
}

struct compiler {
    const struct cperf_log *log;
    struct jit_log *jit;
    uint32_t process;
    struct open_spans open;
};

static strata_error *add_compilation(struct compiler *compiler, const struct cperf_record *record)
{
    const struct cperf_log *log = compiler->log;
    struct arena *arena = &compiler->jit->arena;
    struct compilation compilation = unknown_compilation();
    compilation.process = compiler->process;
    compilation.tid = (uint32_t)record->numbers[0];
    compilation.start_ms = (double)record->time_ms;
    compilation.tier = record->kind == CPERF_SEARCH_START ? "PrecompiledSearch" : NULL;
    const struct cperf_function *function =
        cperf_function(log, &log->runtime_function_ids, record->numbers[1]);
    compilation.method =
        function && function->name
            ? arena_strdup(arena, function->name)
            : arena_printf(arena, "(function 0x%llx)", (unsigned long long)record->numbers[1]);
    TRY(allocated(compilation.method));
    const char *path = function ? cperf_text(log, &log->module_paths, function->module_id) : NULL;
    if (path) {
        struct bytes module = log_module_name(path);
        TRY(allocated(compilation.module = arena_copy(arena, module.data, module.size)));
    }
    if (function && record->kind == CPERF_JIT_START)
        compilation.native_bytes = cperf_code_size(log, function);
    return vec_push(&compiler->jit->compilations, compilation);
}

static strata_error *compile_record(void *context, const struct cperf_record *record)
{
    struct compiler *compiler = context;
    enum cperf_kind kind = record->kind;
    if (kind < CPERF_JIT_START || kind > CPERF_SEARCH_END)
        return NULL;
    uint64_t key = kind >= CPERF_SEARCH_START ? ~record->numbers[1] : record->numbers[1];
    if (kind == CPERF_JIT_START || kind == CPERF_SEARCH_START) {
        TRY(open_span(&compiler->open, key, record));
        return add_compilation(compiler, record);
    }
    uint32_t index = close_span(&compiler->open, key, record);
    if (index != NO_INDEX) {
        struct compilation *ended = &compiler->jit->compilations.items[index];
        ended->duration_ms = MAX((double)record->time_ms - ended->start_ms, 0);
    }
    return NULL;
}

strata_error *cperf_compilations(struct strata_file *file, const struct work *work,
                                 struct jit_log *ret)
{
    struct compiler compiler = {file->state, ret};
    ret->is_recorded = !compiler.log->is_from_earlier_writer;
    TRY(cperf_add_process(compiler.log, &ret->processes, &compiler.process));
    strata_error *error = cperf_read_all(compiler.log, work, compile_record, &compiler, NULL);
    return finish_spans(&compiler.open, error, &ret->notes);
}
