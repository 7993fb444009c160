#include "base/words.h"

const uint8_t hex_digit_ranks[256] = {
    ['0'] = 1,  ['1'] = 2,  ['2'] = 3,  ['3'] = 4,  ['4'] = 5,  ['5'] = 6,  ['6'] = 7,  ['7'] = 8,
    ['8'] = 9,  ['9'] = 10, ['a'] = 11, ['b'] = 12, ['c'] = 13, ['d'] = 14, ['e'] = 15, ['f'] = 16,
    ['A'] = 11, ['B'] = 12, ['C'] = 13, ['D'] = 14, ['E'] = 15, ['F'] = 16,
};

struct bytes word_text(struct cursor *line)
{
    if (!words_remain(line))
        cursor_fail(line);
    const uint8_t *start = line->at;
    while (line->at < line->end && !is_blank(*line->at))
        line->at++;
    return bytes_at(start, (size_t)(line->at - start));
}

struct bytes words_rest(struct cursor *line)
{
    return text_trim(cursor_rest(line));
}

strata_error *pass_report(struct pass *pass, const uint8_t *at)
{
    struct bytes all = pass->blob->bytes;
    size_t done = (size_t)(at - all.data);
    blob_release(pass->blob, bytes_at(all.data + pass->done, done - pass->done));
    pass->done = done;
    return work_step(pass->work, pass->stage, done, all.size);
}
