/* A name is written innermost part first, and is followed by its type. Templates put types inside
 * names and local scopes put whole symbols there, so the full grammar is needed for the name alone.
 * A digit stands for one of the first ten names, or parameter types, of the same template level.
 *
 * After a failure every read gives nothing, so callers check only in their loops. */
#include "symbols/msvc_name.h"

#include <inttypes.h>

#include "base/arena.h"
#include "base/cursor.h"

enum { MAX_NESTING = 100, MAX_TEXT = 4 << 20, MEMORY_SIZE = 10 };

struct memory {
    const char *names[MEMORY_SIZE], *types[MEMORY_SIZE];
    size_t name_count, type_count;
};

struct parser {
    struct cursor input;
    struct memory memory;
    struct arena arena;
    size_t depth, text_size;
};

/* C writes a declarator in the middle of its type: int (*)[4]. */
struct type {
    const char *left, *right;
};

/* Names that can be completed only once the rest of the symbol is known. */
enum special { PLAIN, CONSTRUCTOR, DESTRUCTOR, CONVERSION };

static struct type read_type(struct parser *parser);
static const char *read_symbol(struct parser *parser, bool needs_end);
static const char *read_scopes(struct parser *parser, const char *name, enum special special);

static const char *fail(struct parser *parser)
{
    cursor_fail(&parser->input);
    return "";
}

static const char *join(struct parser *parser, const char *const *parts)
{
    size_t size = 1;
    for (const char *const *part = parts; *part; part++)
        size += strlen(*part);
    parser->text_size += size;
    char *text = parser->text_size < MAX_TEXT ? arena_alloc(&parser->arena, size, 1) : NULL;
    if (!text)
        return fail(parser);
    for (char *at = text; *parts; parts++)
        at = stpcpy(at, *parts);
    return text;
}

#define JOIN(parser, ...) join(parser, (const char *const[]){__VA_ARGS__, NULL})

static const char *or_fail(struct parser *parser, const char *text)
{
    return text ? text : fail(parser);
}

static uint8_t peek(const struct parser *parser)
{
    return cursor_left(&parser->input) ? *parser->input.at : 0;
}

static bool take(struct parser *parser, const char *prefix)
{
    return bytes_start_with(bytes_at(parser->input.at, cursor_left(&parser->input)), prefix) &&
           cursor_skip(&parser->input, strlen(prefix));
}

static bool is_between(uint8_t letter, char first, char last)
{
    return letter >= first && letter <= last;
}

/* Whether a list goes on. Takes the mark that ends it. */
static bool has_more(struct parser *parser)
{
    return !parser->input.failed && !take(parser, "@");
}

static bool descend(struct parser *parser)
{
    if (++parser->depth > MAX_NESTING)
        fail(parser);
    return !parser->input.failed;
}

/* 0 to 9 stand for 1 to 10; others are hex with the digits A to P. */
static uint64_t read_unsigned(struct parser *parser)
{
    if (is_between(peek(parser), '0', '9'))
        return cursor_u8(&parser->input) - (uint64_t)'0' + 1;
    uint64_t value = 0;
    while (has_more(parser)) {
        uint8_t digit = cursor_u8(&parser->input);
        if (!is_between(digit, 'A', 'P'))
            fail(parser);
        value = value << 4 | ((digit - 'A') & 0xF);
    }
    return value;
}

static const char *read_number(struct parser *parser)
{
    const char *sign = take(parser, "?") ? "-" : "";
    return or_fail(parser, arena_printf(&parser->arena, "%s%" PRIu64, sign, read_unsigned(parser)));
}

static void skip_numbers(struct parser *parser, int count)
{
    while (count-- > 0)
        read_number(parser);
}

static const char *remember(struct parser *parser, const char *name)
{
    struct memory *memory = &parser->memory;
    for (size_t i = 0; i < memory->name_count; i++) {
        if (strcmp(memory->names[i], name) == 0)
            return name;
    }
    if (memory->name_count < MEMORY_SIZE)
        memory->names[memory->name_count++] = name;
    return name;
}

static const char *read_word(struct parser *parser)
{
    const uint8_t *start = parser->input.at;
    const uint8_t *end = memchr(start, '@', cursor_left(&parser->input));
    if (!end || end == start)
        return fail(parser);
    cursor_skip(&parser->input, (size_t)(end - start) + 1);
    return or_fail(parser, arena_copy(&parser->arena, start, (size_t)(end - start)));
}

/* By the number of underscores, then by code: 0 to 9, A to Z. */
/* clang-format off */
static const char *const operators[][36] = {
    {NULL, NULL, " new", " delete", "=", ">>", "<<", "!", "==", "!=", "[]", NULL, "->", "*", "++",
     "--", "-", "+", "&", "->*", "/", "%", "<", "<=", ">", ">=", ",", "()", "~", "^", "|", "&&",
     "||", "*=", "+=", "-="},
    {"/=", "%=", ">>=", "<<=", "&=", "|=", "^=", "`vftable'", "`vbtable'", "`vcall'", "`typeof'",
     "`local static guard'", NULL, "`vbase destructor'", "`vector deleting destructor'",
     "`default constructor closure'", "`scalar deleting destructor'",
     "`vector constructor iterator'", "`vector destructor iterator'",
     "`vector vbase constructor iterator'", "`virtual displacement map'",
     "`eh vector constructor iterator'", "`eh vector destructor iterator'",
     "`eh vector vbase constructor iterator'", "`copy constructor closure'", NULL, NULL, NULL,
     "`local vftable'", "`local vftable constructor closure'", " new[]", " delete[]", NULL,
     "`placement delete closure'", "`placement delete[] closure'"},
    {[10] = "`managed vector constructor iterator'", "`managed vector destructor iterator'",
     "`eh vector copy constructor iterator'", "`eh vector vbase copy constructor iterator'", NULL,
     NULL, "`vector copy constructor iterator'", "`vector vbase copy constructor iterator'",
     "`managed vector copy constructor iterator'", "`local static thread guard'", NULL,
     " co_await", "<=>"},
};

/* Likewise, from A to Z. */
static const char *const basic_types[][26] = {
    {['C' - 'A'] = "signed char", "char", "unsigned char", "short", "unsigned short", "int",
     "unsigned int", "long", "unsigned long", NULL, "float", "double", "long double",
     ['X' - 'A'] = "void"},
    {['J' - 'A'] = "__int64", "unsigned __int64", "__int128", "unsigned __int128", "bool", NULL,
     "auto", "char8_t", NULL, "char16_t", "decltype(auto)", "char32_t", NULL, "wchar_t"},
};
/* clang-format on */

static const char *read_operator(struct parser *parser, enum special *special)
{
    *special = take(parser, "0")   ? CONSTRUCTOR
               : take(parser, "1") ? DESTRUCTOR
               : take(parser, "B") ? CONVERSION
                                   : PLAIN;
    if (*special != PLAIN)
        return "";
    if (take(parser, "__K"))
        return JOIN(parser, "operator\"\"", read_word(parser));
    size_t page = take(parser, "__") ? 2 : take(parser, "_") ? 1 : 0;
    uint8_t code = cursor_u8(&parser->input);
    const char *name = is_between(code, '0', '9')   ? operators[page][code - '0']
                       : is_between(code, 'A', 'Z') ? operators[page][code - 'A' + 10]
                                                    : NULL;
    if (!name)
        return fail(parser);
    return *name == '`' ? name : JOIN(parser, "operator", name);
}

static const char *type_text(struct parser *parser, struct type type)
{
    return *type.right ? JOIN(parser, type.left, type.right) : type.left;
}

/* A template argument that is no type, after its dollar sign. */
static const char *read_constant(struct parser *parser)
{
    uint8_t code = cursor_u8(&parser->input);
    if (code == '0')
        return read_number(parser);
    if (code == 'E')
        return read_symbol(parser, true);
    if (code == 'F' || code == 'G') {
        const char *offset = read_number(parser);
        skip_numbers(parser, code - 'E');
        return offset;
    }
    if (code != '1' && !is_between(code, 'H', 'J'))
        return fail(parser);
    const char *name = peek(parser) == '?' ? JOIN(parser, "&", read_symbol(parser, true)) : "0";
    skip_numbers(parser, code == '1' ? 0 : code - 'G');
    return name;
}

static const char *read_name_part(struct parser *parser);

static const char *read_type_name(struct parser *parser)
{
    return read_scopes(parser, read_name_part(parser), PLAIN);
}

/* Empty for an empty parameter pack. */
static const char *read_argument(struct parser *parser)
{
    if (take(parser, "$S") || take(parser, "$$V") || take(parser, "$$$V") || take(parser, "$$Z"))
        return "";
    if (take(parser, "$$Y"))
        return read_type_name(parser);
    if (take(parser, "$M")) {
        read_type(parser);
        return read_constant(parser);
    }
    struct cursor before = parser->input;
    if (take(parser, "$") && peek(parser) != '$')
        return read_constant(parser);
    parser->input = before;
    return type_text(parser, read_type(parser));
}

static const char *read_template(struct parser *parser, enum special *special)
{
    struct memory outer = parser->memory;
    parser->memory = (struct memory){0};
    const char *name =
        take(parser, "?") ? read_operator(parser, special) : remember(parser, read_word(parser));
    const char *list = "";
    for (bool fits = descend(parser); fits && has_more(parser);) {
        const char *argument = read_argument(parser);
        if (*argument)
            list = *list ? JOIN(parser, list, ",", argument) : argument;
    }
    parser->depth--;
    parser->memory = outer;
    return JOIN(parser, name, "<", list, *list && list[strlen(list) - 1] == '>' ? " >" : ">");
}

static const char *read_name_part(struct parser *parser)
{
    if (is_between(peek(parser), '0', '9')) {
        size_t index = cursor_u8(&parser->input) - (size_t)'0';
        return index < parser->memory.name_count ? parser->memory.names[index] : fail(parser);
    }
    enum special ignored;
    return remember(parser,
                    take(parser, "?$") ? read_template(parser, &ignored) : read_word(parser));
}

static const char *read_scope(struct parser *parser)
{
    struct cursor before = parser->input;
    if (!take(parser, "?") || peek(parser) == '$') {
        parser->input = before;
        const char *name = read_name_part(parser);
        return *name == '?' ? "`anonymous namespace'" : name;
    }
    if (peek(parser) == 'A') {
        parser->input = before;
        remember(parser, read_word(parser));
        return "`anonymous namespace'";
    }
    const char *number = read_number(parser);
    if (!take(parser, "?"))
        return fail(parser);
    return JOIN(parser, "`", read_symbol(parser, true), "'::`", number, "'");
}

static const char *read_scopes(struct parser *parser, const char *name, enum special special)
{
    while (has_more(parser)) {
        const char *scope = read_scope(parser);
        if (special == CONSTRUCTOR || special == DESTRUCTOR)
            name = JOIN(parser, special == DESTRUCTOR ? "~" : "", scope, name);
        special = PLAIN;
        name = JOIN(parser, scope, "::", name);
    }
    return name;
}

static void skip_pointer_marks(struct parser *parser)
{
    while (take(parser, "E") || take(parser, "I") || take(parser, "F")) {
    }
}

/* The four letters from `first` on stand for these. */
static const char *qualifiers(struct parser *parser, uint8_t letter, char first)
{
    static const char *const texts[] = {"", " const", " volatile", " const volatile"};
    return is_between(letter, first, (char)(first + 3)) ? texts[letter - first] : fail(parser);
}

static struct type read_qualified_type(struct parser *parser)
{
    const char *suffix = qualifiers(parser, cursor_u8(&parser->input), 'A');
    struct type type = read_type(parser);
    return (struct type){JOIN(parser, type.left, suffix), type.right};
}

static const char *read_parameters(struct parser *parser)
{
    if (take(parser, "X"))
        return "void";
    struct memory *memory = &parser->memory;
    const char *list = "";
    while (has_more(parser)) {
        if (take(parser, "Z"))
            return JOIN(parser, list, *list ? ",..." : "...");
        const uint8_t *start = parser->input.at;
        const char *type;
        if (is_between(peek(parser), '0', '9')) {
            size_t index = cursor_u8(&parser->input) - (size_t)'0';
            type = index < memory->type_count ? memory->types[index] : fail(parser);
        } else {
            type = type_text(parser, read_type(parser));
        }
        if (parser->input.at - start > 1 && memory->type_count < MEMORY_SIZE)
            memory->types[memory->type_count++] = type;
        list = *list ? JOIN(parser, list, ",", type) : type;
    }
    return list;
}

static struct type read_function_type(struct parser *parser, bool has_this, struct type *result)
{
    const char *suffix = "";
    if (has_this) {
        skip_pointer_marks(parser);
        const char *reference = take(parser, "G") ? " &" : take(parser, "H") ? " &&" : "";
        suffix = JOIN(parser, qualifiers(parser, cursor_u8(&parser->input), 'A'), reference);
    }
    cursor_skip(&parser->input, 1); /* the calling convention */
    *result = take(parser, "@")   ? (struct type){"", ""}
              : take(parser, "?") ? read_qualified_type(parser)
                                  : read_type(parser);
    const char *parameters = read_parameters(parser);
    const char *throws = take(parser, "_E") ? " noexcept" : take(parser, "Z") ? "" : fail(parser);
    return (struct type){result->left,
                         JOIN(parser, "(", parameters, ")", suffix, throws, result->right)};
}

static struct type read_pointer(struct parser *parser, const char *mark, const char *suffix)
{
    struct type target, result;
    if (take(parser, "6")) {
        target = read_function_type(parser, false, &result);
    } else if (take(parser, "8")) {
        mark = JOIN(parser, read_type_name(parser), "::", mark);
        target = read_function_type(parser, true, &result);
    } else {
        skip_pointer_marks(parser);
        if (is_between(peek(parser), 'Q', 'T')) {
            const char *of_member = qualifiers(parser, cursor_u8(&parser->input), 'Q');
            mark = JOIN(parser, read_type_name(parser), "::", mark);
            target = read_type(parser);
            target.left = JOIN(parser, target.left, of_member);
        } else {
            target = read_qualified_type(parser);
        }
    }
    if (*target.right == '(' || *target.right == '[')
        return (struct type){JOIN(parser, target.left, " (", mark, suffix),
                             JOIN(parser, ")", target.right)};
    return (struct type){JOIN(parser, target.left, " ", mark, suffix), target.right};
}

static struct type read_array(struct parser *parser)
{
    const char *bounds = "";
    for (uint64_t rank = read_unsigned(parser); rank && !parser->input.failed; rank--) {
        const char *bound = read_number(parser);
        bounds = JOIN(parser, bounds, "[", strcmp(bound, "0") == 0 ? "" : bound, "]");
    }
    struct type element = read_type(parser);
    return (struct type){element.left, JOIN(parser, bounds, element.right)};
}

static const char *read_basic_type(struct parser *parser)
{
    size_t page = take(parser, "_");
    uint8_t code = cursor_u8(&parser->input);
    return or_fail(parser, is_between(code, 'A', 'Z') ? basic_types[page][code - 'A'] : NULL);
}

static struct type read_any_type(struct parser *parser)
{
    struct type result;
    if (take(parser, "T") || take(parser, "U") || take(parser, "V") || take(parser, "W4"))
        return (struct type){read_type_name(parser), ""};
    if (is_between(peek(parser), 'P', 'S'))
        return read_pointer(parser, "*", qualifiers(parser, cursor_u8(&parser->input), 'P'));
    if (take(parser, "A"))
        return read_pointer(parser, "&", "");
    if (take(parser, "$$Q"))
        return read_pointer(parser, "&&", "");
    if (take(parser, "Y") || take(parser, "$$BY"))
        return read_array(parser);
    if (take(parser, "$$C"))
        return read_qualified_type(parser);
    if (take(parser, "$$A6"))
        return read_function_type(parser, false, &result);
    if (take(parser, "$$A8@@"))
        return read_function_type(parser, true, &result);
    if (take(parser, "$$T"))
        return (struct type){"std::nullptr_t", ""};
    if (take(parser, "?"))
        return (struct type){read_type_name(parser), ""};
    return (struct type){read_basic_type(parser), ""};
}

static struct type read_type(struct parser *parser)
{
    struct type type = descend(parser) ? read_any_type(parser) : (struct type){"", ""};
    parser->depth--;
    return type;
}

static void skip_variable(struct parser *parser)
{
    read_type(parser);
    skip_pointer_marks(parser);
    if (is_between(cursor_u8(&parser->input), 'Q', 'T'))
        read_type_name(parser);
}

/* What follows a symbol's name. Gives the result type if it is a function. */
static const char *read_encoding(struct parser *parser)
{
    take(parser, "$$J0");
    uint8_t code = cursor_u8(&parser->input);
    if (code == '9')
        return "";
    if (is_between(code, '0', '4')) {
        skip_variable(parser);
        return "";
    }
    if (code == '$' && take(parser, "B")) {
        skip_numbers(parser, 1);
        cursor_skip(&parser->input, 2);
        return "";
    }
    if (!is_between(code, 'A', 'Z'))
        return fail(parser);
    /* Eight letters for each kind of access: two each for plain, static, virtual and thunk. */
    enum { STATIC = 1, THUNK = 3 };
    int kind = code >= 'Y' ? STATIC : (code - 'A') % 8 / 2;
    skip_numbers(parser, kind == THUNK);
    struct type result;
    read_function_type(parser, kind != STATIC, &result);
    return type_text(parser, result);
}

/* The function that makes or destroys a global variable. */
static const char *read_initialiser(struct parser *parser, const char *what)
{
    struct cursor before = parser->input;
    bool is_symbol = take(parser, "?") && peek(parser) != '$';
    parser->input = before;
    const char *name = is_symbol ? read_symbol(parser, true) : read_type_name(parser);
    if (is_symbol && !take(parser, "@@"))
        return fail(parser);
    return JOIN(parser, "`dynamic ", what, " for '", name, "''");
}

static const char *read_symbol_name(struct parser *parser, enum special *special,
                                    const char **arguments)
{
    if (take(parser, "?__E"))
        return read_initialiser(parser, "initializer");
    if (take(parser, "?__F"))
        return read_initialiser(parser, "atexit destructor");
    const char *name = take(parser, "?$")  ? read_template(parser, special)
                       : take(parser, "?") ? read_operator(parser, special)
                                           : read_name_part(parser);
    *arguments = name;
    return read_scopes(parser, *special == CONVERSION ? "operator " : name, *special);
}

/* The type after the name is read only if something follows it, or if it is part of the name. */
static const char *read_symbol(struct parser *parser, bool needs_end)
{
    enum special special = PLAIN;
    const char *name, *arguments = "";
    if (descend(parser) && take(parser, "?"))
        name = read_symbol_name(parser, &special, &arguments);
    else
        name = fail(parser);
    if (special == CONVERSION)
        name = JOIN(parser, name, read_encoding(parser), arguments);
    else if (needs_end)
        read_encoding(parser);
    parser->depth--;
    return name;
}

bool msvc_name_read(struct bytes mangled, struct buffer *out)
{
    struct parser parser = {.input = cursor_over(mangled)};
    const char *name = read_symbol(&parser, false);
    bool is_read = !parser.input.failed && *name;
    if (is_read)
        buffer_text(out, name);
    arena_free(&parser.arena);
    return is_read;
}
