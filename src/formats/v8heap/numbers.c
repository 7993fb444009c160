#include "formats/v8heap/numbers.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

/* A piece's numbers should still be in the processor's cache when they are used. */
enum { PIECE_SIZE = 128 << 10, PIECES_PER_RELEASE = 32, MOST_DIGITS = 19 };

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

static inline bool is_digit(uint8_t letter)
{
    return (uint8_t)(letter - '0') < 10;
}

static const uint8_t *skip_space(const uint8_t *at, const uint8_t *end)
{
    while (at < end && (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t'))
        at++;
    return at;
}

/* Any number, with white space around it and the comma after it. NULL if that is not there. */
static const uint8_t *parse_slowly(const uint8_t *at, const uint8_t *end, uint64_t *ret)
{
    const uint8_t *first = at = skip_space(at, end);
    for (*ret = 0; at < end && is_digit(*at) && at - first < MOST_DIGITS; at++)
        *ret = *ret * 10 + (uint64_t)(*at - '0');
    if (at == first)
        return NULL;
    at = skip_space(at, end);
    return at == end ? at : *at == ',' ? at + 1 : NULL;
}

#define EACH_BYTE(value) (0x0101010101010101 * (uint64_t)(value))

/* The top bit of each byte that is 10 or more. */
static inline uint64_t non_digits(uint64_t values)
{
    return (((values & EACH_BYTE(0x7F)) + EACH_BYTE(0x76)) | values) & EACH_BYTE(0x80);
}

/* Eight digits' values, the first in the lowest byte. */
static inline uint64_t join_digits(uint64_t values)
{
    values = (values * (10 * 0x100 + 1) >> 8) & 0x00FF00FF00FF00FF;
    values = (values * (100 * 0x10000 + 1) >> 16) & 0x0000FFFF0000FFFF;
    return values * (10000 * 0x100000000 + 1) >> 32;
}

/* One bit for each comma among 64 bytes. */
static inline uint64_t find_commas(const uint8_t *at)
{
    uint64_t commas = 0;
#ifdef __SSE2__
#pragma GCC unroll 4
    for (unsigned part = 0; part < 64; part += 16) {
        __m128i letters = _mm_loadu_si128((const __m128i *)(at + part));
        commas |= (uint64_t)_mm_movemask_epi8(_mm_cmpeq_epi8(letters, _mm_set1_epi8(','))) << part;
    }
#else
    for (unsigned i = 0; i < 64; i++)
        commas |= (uint64_t)(at[i] == ',') << i;
#endif
    return commas;
}

/* Finding the commas first lets the processor convert several numbers at once. Each is converted
 * from the eight bytes that end it; those before `at` are readable. Gives where it stopped. */
static const uint8_t *parse_quickly(const uint8_t *at, const uint8_t *end, uint64_t **next)
{
    uint64_t *to = *next;
    for (const uint8_t *block = at; end - block >= 64; block += 64) {
        for (uint64_t commas = find_commas(block); commas; commas &= commas - 1) {
            const uint8_t *comma = block + __builtin_ctzll(commas);
            const uint8_t *after = comma - (comma[-1] == '\n');
            size_t length = (size_t)(after - at);
            uint64_t values =
                (load_u64(after - 8) ^ EACH_BYTE('0')) & UINT64_MAX << ((64 - 8 * length) & 63);
            if (__builtin_expect(length - 1 < 8 && !non_digits(values), 1)) {
                *to = join_digits(values);
            } else if (!parse_slowly(at, comma + 1, to)) {
                *next = to;
                return at;
            }
            to++;
            at = comma + 1;
        }
    }
    *next = to;
    return at;
}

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
    piece->fault = NULL;
    TRY(vec_reserve(&piece->numbers, MAX_RECORD_FIELDS + PIECE_SIZE / 2 + 2));
    uint64_t *to = piece->numbers.items + MAX_RECORD_FIELDS;

    const uint8_t *end = text.data + text.size, *at = piece_start(text, index);
    const uint8_t *limit = text.data + MIN((index + 1) * PIECE_SIZE, text.size);
    if (at)
        at = parse_quickly(at, limit, &to);
    for (; at && at <= limit && skip_space(at, end) < end; to++) {
        const uint8_t *next = parse_slowly(at, end, to);
        if (!next) {
            piece->fault = at;
            break;
        }
        at = next;
    }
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
