#include <stdio.h>

#include "base/vec.h"
#include "formats/v8heap/decimals.h"
#include "support/unit.h"

enum { MOST_NUMBERS = 3000 };

struct sample {
    char text[24 * MOST_NUMBERS];
    size_t size, count;
    uint64_t values[MOST_NUMBERS];
    size_t starts[MOST_NUMBERS];
};

/* A round's numbers are mostly of one length, so that blocks of every density come up. */
static void make_sample(uint64_t *seed, struct sample *sample)
{
    unsigned usual = 1 + next_random(seed) % 19, newline_period = 1 + next_random(seed) % 9;
    sample->size = (size_t)sprintf(sample->text, "\"nodes\":[");
    sample->count = 1 + next_random(seed) % MOST_NUMBERS;
    for (size_t i = 0; i < sample->count; i++) {
        sample->starts[i] = sample->size;
        sample->values[i] = 0;
        for (unsigned left = next_random(seed) % 8 ? usual : 1 + next_random(seed) % 19; left;
             left--) {
            unsigned digit = next_random(seed) % 10;
            sample->values[i] = sample->values[i] * 10 + digit;
            sample->text[sample->size++] = (char)('0' + digit);
        }
        if (newline_period < 8 && i % newline_period == 0)
            sample->text[sample->size++] = '\n';
        if (i + 1 < sample->count)
            sample->text[sample->size++] = ',';
    }
}

/* Both buffers are exact, for the sanitizer to watch. */
static void check(const struct sample *sample, size_t good_count)
{
    uint8_t *text = malloc(sample->size);
    uint64_t *values = malloc(DECIMALS_ROOM(sample->size) * sizeof *values), *next = values;
    memcpy(text, sample->text, sample->size);
    const uint8_t *end = text + sample->size;
    const uint8_t *fault = parse_decimals(text + sample->starts[0], end, end, &next);
    assert_int_equal(next - values, good_count);
    assert_memory_equal(values, sample->values, good_count * sizeof *values);
    assert_ptr_equal(fault, good_count < sample->count ? text + sample->starts[good_count] : NULL);
    free(text);
    free(values);
}

TEST(numbers_of_every_length_are_exact)
{
    static struct sample sample;
    uint64_t seed = 1;
    for (int round = 0; round < 500; round++) {
        make_sample(&seed, &sample);
        check(&sample, sample.count);
    }
}

TEST(reading_stops_at_the_first_fault)
{
    static const char *const faults[] = {
        "-1", "1.5", ",", "1\n2", "\n,", "/", ":", "\xB1", "12345678901234567890"};
    static struct sample sample;
    uint64_t seed = 2;
    for (size_t round = 0; round < 900; round++) {
        make_sample(&seed, &sample);
        size_t index = next_random(&seed) % sample.count, start = sample.starts[index];
        const char *fault = faults[round % COUNT_OF(faults)];
        memcpy(sample.text + start, fault, strlen(fault));
        sample.size = MAX(sample.size, start + strlen(fault));
        check(&sample, index);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_of_every_length_are_exact),
        cmocka_unit_test(reading_stops_at_the_first_fault),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
