/* Small operations on text. Case means ASCII case. Inside strata, text is UTF-8 that may be
 * invalid; the writers in src/output make it safe for each destination. */
#ifndef STRATA_BASE_TEXT_H
#define STRATA_BASE_TEXT_H

#include "base/arena.h"
#include "base/buffer.h"

static inline uint8_t lower_case(uint8_t letter)
{
    return letter >= 'A' && letter <= 'Z' ? (uint8_t)(letter + ('a' - 'A')) : letter;
}

/* -1 if it is not one. */
static inline int hex_digit_value(uint8_t letter)
{
    if (letter >= '0' && letter <= '9')
        return letter - '0';
    letter = lower_case(letter);
    return letter >= 'a' && letter <= 'f' ? letter - 'a' + 10 : -1;
}

static inline bool text_contains(struct bytes text, const char *part)
{
    return text.size && memmem(text.data, text.size, part, strlen(part));
}

bool text_equal_nocase(struct bytes a, struct bytes b);
bool text_ends_with_nocase(struct bytes text, const char *suffix);
/* Unchanged if it does not end so. Ignores case. */
struct bytes text_without_suffix(struct bytes text, const char *suffix);
struct bytes text_trim(struct bytes text);
/* Takes the text up to the next `separator` off the front of `rest`; false once that is empty. */
bool text_next_piece(struct bytes *rest, char separator, struct bytes *ret);
/* As above for lines that end in LF or CRLF. */
bool text_next_line(struct bytes *rest, struct bytes *ret);
/* What follows the last slash or backslash. */
struct bytes path_last_component(struct bytes path);
/* The whole text as a decimal number, or a hex one after 0x. */
bool text_to_u64(struct bytes text, uint64_t *ret);

/* Little-endian UTF-16 at any alignment, as UTF-8. A lone surrogate becomes U+FFFD. */
void buffer_utf16(struct buffer *buffer, struct bytes utf16);
char *arena_utf16(struct arena *arena, struct bytes utf16);
void buffer_lower_case(struct buffer *buffer, struct bytes text);

#endif
