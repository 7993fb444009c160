/* Reading bytes, and writing text and numbers. */
#include "base/cursor.h"
#include "base/text.h"
#include "output/quantity.h"
#include "support/unit.h"

TEST(a_failed_read_stays_where_it_was_and_fails_the_rest)
{
    struct cursor cursor = cursor_over(bytes_of("\1\2\3"));
    assert_int_equal(cursor_u16(&cursor), 0x0201);
    assert_int_equal(cursor_u32(&cursor), 0);
    assert_int_equal(cursor_u8(&cursor), 0);
    cursor_seek(&cursor, 0);
    assert_true(cursor.failed);
    assert_int_equal(cursor_offset(&cursor), 2);
}

TEST(utf16_ends_only_at_a_whole_zero_unit)
{
    for (size_t length = 0; length < 12; length++) {
        uint8_t data[40] = {0};
        /* U+0041 then U+0100 has two zero bytes in a row. */
        for (size_t i = 0; i < length; i++)
            data[2 * i + i % 2] = i % 2 ? 1 : 'A';
        struct cursor whole = cursor_over(bytes_at(data, sizeof data));
        assert_int_equal(cursor_utf16z(&whole).size, 2 * length);
        struct cursor cut = cursor_over(bytes_at(data, 2 * length + 1));
        cursor_utf16z(&cut);
        assert_true(cut.failed);
    }
}

TEST(utf16_pairs_join_and_lone_halves_are_replaced)
{
    struct buffer text = {0};
    buffer_utf16(&text, bytes_at("\x3D\xD8\x00\xDE\x3D\xD8\x41\0\x3D\xD8", 10));
    assert_string_equal(buffer_string(&text), "\xF0\x9F\x98\x80\xEF\xBF\xBD\x41\xEF\xBF\xBD");
    buffer_free(&text);
}

TEST(guids_keep_their_printed_order)
{
    const struct guid expected = GUID(0xe13c0d23, 0xccbc, 0x4e12, 0x931b, 0xd9cc2eee27e4);
    struct guid parsed;
    char text[GUID_TEXT_SIZE];
    assert_true(guid_parse(bytes_of("{E13C0D23-CCBC-4E12-931B-D9CC2EEE27E4}"), &parsed));
    assert_true(guid_equal(&parsed, &expected));
    assert_string_equal(guid_format(&parsed, text), "e13c0d23-ccbc-4e12-931b-d9cc2eee27e4");
    assert_false(guid_parse(bytes_of("e13c0d23"), &parsed));
}

TEST(numbers_round_into_the_next_digit_or_unit)
{
    static const struct {
        double value;
        enum unit unit;
        const char *text;
    } cases[] = {
        {0.9999999, UNIT_NONE, "1"},
        {-0.00105, UNIT_NONE, "-0.00105"},
        {1234567, UNIT_COUNT, "1,234,567"},
        {999, UNIT_BYTES, "999 B"},
        {999600, UNIT_BYTES, "1.00 MB"},
        {-89.6e6, UNIT_BYTES, "-89.6 MB"},
        {1800, UNIT_MS, "1.80 s"},
        {1500, UNIT_US, "1.50 ms"},
        {NAN, UNIT_MS, "-"},
    };
    struct buffer text = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        buffer_clear(&text);
        write_quantity(&text, cases[i].value, cases[i].unit);
        assert_string_equal(buffer_string(&text), cases[i].text);
    }
    buffer_free(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_failed_read_stays_where_it_was_and_fails_the_rest),
        cmocka_unit_test(utf16_ends_only_at_a_whole_zero_unit),
        cmocka_unit_test(utf16_pairs_join_and_lone_halves_are_replaced),
        cmocka_unit_test(guids_keep_their_printed_order),
        cmocka_unit_test(numbers_round_into_the_next_digit_or_unit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
