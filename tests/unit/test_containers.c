#include "base/idmap.h"
#include "base/strset.h"
#include "support/unit.h"

TEST(idmap_agrees_with_an_array_under_random_changes)
{
    enum { KEYS = 500 };
    uint32_t expected[KEYS];
    memset(expected, 0xFF, sizeof expected);
    struct idmap map = {0};
    uint64_t seed = 1;
    for (uint32_t step = 0; step < 100000; step++) {
        uint32_t key = next_random(&seed) % KEYS;
        assert_int_equal(idmap_get(&map, key / 4, key % 4), expected[key]);
        if (next_random(&seed) % 2) {
            assert_ok(idmap_put(&map, key / 4, key % 4, step));
            expected[key] = step;
        } else {
            assert_int_equal(idmap_remove(&map, key / 4, key % 4), expected[key]);
            expected[key] = NO_INDEX;
        }
    }
    idmap_free(&map);
}

TEST(idmap_takes_the_key_that_looks_like_a_free_slot)
{
    struct idmap map = {0};
    assert_ok(idmap_put(&map, 1, 1, 1));
    assert_int_equal(idmap_get(&map, UINT64_MAX, UINT32_MAX), NO_INDEX);
    assert_ok(idmap_put(&map, UINT64_MAX, UINT32_MAX, 7));
    assert_int_equal(idmap_get(&map, UINT64_MAX, UINT32_MAX), 7);
    idmap_free(&map);
}

TEST(strset_numbers_strings_in_order_of_first_appearance)
{
    struct strset set = {0};
    const char *const words[] = {"b", "", "a", "b", ""};
    const uint32_t ids[] = {0, 1, 2, 0, 1};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        uint32_t id;
        assert_ok(strset_intern(&set, bytes_of(words[i]), &id));
        assert_int_equal(id, ids[i]);
        assert_string_equal(strset_text(&set, id), words[i]);
    }
    assert_int_equal(strset_find(&set, bytes_of("c")), NO_INDEX);
    strset_free(&set);
}

TEST(an_impossible_size_is_out_of_memory)
{
    vec_u64 numbers = {0};
    assert_fails(vec_reserve(&numbers, SIZE_MAX / 4), STRATA_ERROR_NO_MEMORY);
    struct arena arena = {0};
    assert_null(arena_alloc(&arena, SIZE_MAX / 2, 4));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(idmap_agrees_with_an_array_under_random_changes),
        cmocka_unit_test(idmap_takes_the_key_that_looks_like_a_free_slot),
        cmocka_unit_test(strset_numbers_strings_in_order_of_first_appearance),
        cmocka_unit_test(an_impossible_size_is_out_of_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
