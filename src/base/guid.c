#include "base/guid.h"

#include "base/text.h"

/* The stored byte behind each printed pair of digits. */
static const uint8_t printed_order[16] = {3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15};

char *guid_format(const struct guid *guid, char text[GUID_TEXT_SIZE])
{
    char *at = text;
    for (size_t i = 0; i < 16; i++) {
        if (i == 4 || i == 6 || i == 8 || i == 10)
            *at++ = '-';
        *at++ = "0123456789abcdef"[guid->bytes[printed_order[i]] >> 4];
        *at++ = "0123456789abcdef"[guid->bytes[printed_order[i]] & 15];
    }
    *at = '\0';
    return text;
}

bool guid_parse(struct bytes text, struct guid *ret)
{
    *ret = (struct guid){{0}};
    size_t digits = 0;
    for (size_t i = 0; i < text.size; i++) {
        uint8_t letter = text.data[i];
        if (letter == '-' || letter == '{' || letter == '}')
            continue;
        int value = hex_digit_value(letter);
        if (value < 0 || digits == 32)
            return false;
        uint8_t *byte = &ret->bytes[printed_order[digits++ / 2]];
        *byte = (uint8_t)(*byte << 4 | value);
    }
    return digits == 32;
}
