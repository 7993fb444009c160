#include "output/quantity.h"

#include <math.h>
#include <stdio.h>

static void write_grouped(struct buffer *out, double value, int decimals)
{
    char digits[400];
    int size = snprintf(digits, sizeof digits, "%.*f", decimals, value);
    int whole = decimals ? size - decimals - 1 : size;
    for (int i = 0; i < whole; i++) {
        if (i && (whole - i) % 3 == 0)
            buffer_char(out, ',');
        buffer_char(out, digits[i]);
    }
    if (decimals)
        buffer_printf(out, ".%s", digits + size - decimals);
}

/* Three significant digits, in the largest unit that leaves at least one before the point. */
static void write_scaled(struct buffer *out, double value, const char *const *units)
{
    size_t step = 0;
    for (; value >= 999.5 && units[step + 1]; step++)
        value /= 1000;
    bool is_whole = step == 0 && value == floor(value);
    write_grouped(out, value, is_whole || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2);
    buffer_printf(out, " %s", units[step]);
}

void write_quantity(struct buffer *out, double value, enum unit unit)
{
    static const char *const sizes[] = {"B", "kB", "MB", "GB", "TB", NULL};
    static const char *const times[] = {"ns", "\xC2\xB5s", "ms", "s", NULL};
    if (!isfinite(value)) {
        buffer_char(out, '-');
        return;
    }
    if (value < 0)
        buffer_char(out, '-');
    value = fabs(value);
    switch (unit) {
    case UNIT_NONE:
        buffer_decimal(out, value, 6);
        break;
    case UNIT_COUNT:
        write_grouped(out, value, value == floor(value) || value >= 1000 ? 0 : value < 1 ? 4 : 2);
        break;
    case UNIT_BYTES:
        write_scaled(out, value, sizes);
        break;
    case UNIT_MS:
    case UNIT_US:
        if (value == 0)
            buffer_char(out, '0');
        else
            write_scaled(out, value * (unit == UNIT_MS ? 1e6 : 1e3), times);
        break;
    case UNIT_TIME_MS:
        write_grouped(out, value, 3);
        break;
    case UNIT_PERCENT:
        write_grouped(out, value, 1);
        buffer_char(out, '%');
        break;
    }
}
