#include "formats/v8heap/numbers.h"

#include "formats/v8heap/decimals.h"

/* A piece's numbers should still be in the processor's cache when they are used. */
enum { PIECE_SIZE = 128 << 10, PIECES_PER_RELEASE = 32 };

struct piece {
    /* Its numbers start at MAX_RECORD_FIELDS, which leaves room for a record's earlier part. */
    vec_u64 numbers;
    const uint8_t *fault; /* or NULL */
};

struct record_reader {
    const struct v8_outline *outline;
    const struct v8_records *records;
    struct record_sink sink;
    const struct work *work;
    VEC(struct piece) pieces;
    uint64_t unfinished[MAX_RECORD_FIELDS];
    size_t unfinished_count;
    const uint8_t *fault;
};

/* A piece has the numbers that start after one of its commas, and the first has one more. NULL if
 * that is none. */
static const uint8_t *piece_start(struct bytes text, size_t index)
{
    if (!index)
        return text.data;
    size_t offset = index * PIECE_SIZE;
    const uint8_t *comma = memchr(text.data + offset, ',', MIN(text.size - offset, PIECE_SIZE));
    return comma ? comma + 1 : NULL;
}

static strata_error *parse_piece(void *context, size_t index, unsigned worker)
{
    (void)worker;
    struct record_reader *reader = context;
    struct piece *piece = &reader->pieces.items[index % reader->pieces.count];
    struct bytes text = reader->records->text;
    piece->numbers.count = 0;
    TRY(vec_reserve(&piece->numbers, MAX_RECORD_FIELDS + DECIMALS_ROOM(PIECE_SIZE)));
    uint64_t *to = piece->numbers.items + MAX_RECORD_FIELDS;

    const uint8_t *end = text.data + text.size, *at = piece_start(text, index);
    const uint8_t *limit = text.data + MIN((index + 1) * PIECE_SIZE, text.size);
    piece->fault = at ? parse_decimals(at, limit, end, &to) : NULL;
    piece->numbers.count = (size_t)(to - piece->numbers.items);
    return NULL;
}

static strata_error *pass_on(void *context, size_t index, unsigned worker)
{
    (void)worker;
    struct record_reader *reader = context;
    const struct piece *piece = &reader->pieces.items[index % reader->pieces.count];
    if (reader->fault)
        return NULL;
    reader->fault = piece->fault;
    size_t first = MAX_RECORD_FIELDS - reader->unfinished_count, width = reader->records->width;
    uint64_t *numbers = piece->numbers.items + first;
    memcpy(numbers, reader->unfinished, reader->unfinished_count * sizeof *numbers);
    size_t count = (piece->numbers.count - first) / width;
    reader->unfinished_count = (piece->numbers.count - first) % width;
    memcpy(reader->unfinished, numbers + count * width, reader->unfinished_count * sizeof *numbers);
    TRY(reader->sink.take(reader->sink.context, numbers, count));

    struct bytes text = reader->records->text;
    if (index && index % PIECES_PER_RELEASE == 0) {
        size_t size = (size_t)PIECES_PER_RELEASE * PIECE_SIZE;
        blob_release(reader->outline->blob, bytes_at(text.data + index * PIECE_SIZE - size, size));
    }
    return work_step(reader->work, reader->sink.stage, index * PIECE_SIZE, text.size);
}

strata_error *v8_read_records(const struct v8_outline *outline, const struct v8_records *records,
                              struct record_sink sink, const struct work *work,
                              size_t *damage_offset)
{
    struct record_reader reader = {outline, records, sink, work};
    TRY(vec_extend(&reader.pieces, 4 * work_threads(work), 0));
    strata_error *error = work_pipeline(work, (records->text.size + PIECE_SIZE - 1) / PIECE_SIZE,
                                        reader.pieces.count, parse_piece, pass_on, &reader);
    for (size_t i = 0; i < reader.pieces.count; i++)
        vec_free(&reader.pieces.items[i].numbers);
    vec_free(&reader.pieces);
    if (!reader.fault && reader.unfinished_count)
        reader.fault = records->text.data + records->text.size;
    if (reader.fault)
        *damage_offset = (size_t)(reader.fault - outline->file.data);
    blob_release(outline->blob, outline->file);
    return error;
}
