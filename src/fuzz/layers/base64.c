#include "fuzz/layers/base64.h"

#include <ctype.h>
#include <string.h>

#include "base/memory.h"

enum {
    MIN_DIGITS = 24, // without padding, since names and paths have the same characters
    MIN_PADDED_DIGITS = 6,
    MIN_WIDTH = 60,       // of a line that is continued: PEM has 64, and MIME 76
    MIN_UPPER_ONE_IN = 4, // digits must be capitals
};

static const char alphabets[2][65] = {
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/",
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_",
};

static uint32_t count_digits(struct input input, uint32_t at, bool is_for_urls)
{
    const uint8_t *marks = (const uint8_t *)alphabets[is_for_urls] + 62;
    const uint8_t *from = input.data + at, *to = from;
    while (to < input.data + input.size && (isalnum(*to) || *to == marks[0] || *to == marks[1]))
        to++;
    return (uint32_t)(to - from);
}

static bool has_text(struct input input, uint32_t at, const char *text)
{
    return strlen(text) <= input.size - at && memcmp(input.data + at, text, strlen(text)) == 0;
}

static const char *line_end(struct base64_style style)
{
    return style.has_crlf ? "\r\n" : "\n";
}

// Sets the layer's size and style, but for the padding. Returns the number of digits.
static uint32_t measure(struct encoded_span *layer, struct input input)
{
    struct base64_style *style = &layer->style;
    uint32_t width = count_digits(input, layer->at, false);
    uint32_t url_width = count_digits(input, layer->at, true);
    style->is_for_urls = url_width > width;
    uint32_t line = style->is_for_urls ? url_width : width, digits = line, end = layer->at + line;
    style->has_crlf = has_text(input, end, "\r");
    while (line == width && width >= MIN_WIDTH && width % 4 == 0 &&
           has_text(input, end, line_end(*style))) {
        uint32_t next = end + (uint32_t)strlen(line_end(*style));
        style->width = width;
        line = count_digits(input, next, false);
        if (line == 0 || line > width)
            break;
        digits += line;
        end = next + line;
    }
    layer->size = end - layer->at;
    return digits;
}

// Unlike a name, which seldom has a numeral.
static bool has_usual_digits(const struct encoded_span *layer, struct input input, uint32_t digits,
                             bool is_padded)
{
    uint32_t upper = 0, lower = 0, numerals = 0;
    for (uint32_t i = layer->at; i < layer->at + layer->size; i++) {
        upper += isupper(input.data[i]) != 0;
        numerals += isdigit(input.data[i]) != 0;
        lower += islower(input.data[i]) != 0;
    }
    return lower > 0 && upper * MIN_UPPER_ONE_IN >= digits &&
           (numerals > 0 || is_padded || digits >= MIN_WIDTH);
}

static void decode(struct encoded_span *layer, struct input input)
{
    const char *alphabet = alphabets[layer->style.is_for_urls];
    layer->plain = allocate(layer->size, 1);
    uint32_t bits = 0, count = 0;
    for (uint32_t i = layer->at; i < layer->at + layer->size; i++) {
        const char *digit = strchr(alphabet, input.data[i]);
        if (!digit)
            continue;
        bits = bits << 6 | (uint32_t)(digit - alphabet);
        if ((count += 6) >= 8)
            layer->plain[layer->plain_size++] = (uint8_t)(bits >> (count -= 8));
    }
}

bool base64_find(struct encoded_span *layer, struct input input)
{
    uint32_t digits = measure(layer, input);
    if (digits < MIN_PADDED_DIGITS || digits % 4 == 1 || digits / 4 >= MAX_PLAIN_SIZE / 3)
        return false;
    const char *padding = &"==="[(digits - 1) % 4];
    bool is_padded = *padding && has_text(input, layer->at + layer->size, padding);
    if ((digits < MIN_DIGITS && !is_padded) || !has_usual_digits(layer, input, digits, is_padded))
        return false;
    layer->style.lacks_padding = *padding ? !is_padded : layer->style.is_for_urls;
    layer->size += is_padded ? (uint32_t)strlen(padding) : 0;
    decode(layer, input);
    return true;
}

static uint32_t count_characters(struct base64_style style, uint32_t plain_size)
{
    return style.lacks_padding ? (4 * plain_size + 2) / 3 : (plain_size + 2) / 3 * 4;
}

uint32_t base64_size(struct base64_style style, uint32_t plain_size)
{
    uint32_t count = count_characters(style, plain_size);
    uint32_t breaks = style.width && count ? (count - 1) / style.width : 0;
    return count + breaks * (uint32_t)strlen(line_end(style));
}

void base64_encode(struct base64_style style, struct input plain, uint8_t *out)
{
    for (uint32_t i = 0, count = count_characters(style, plain.size); i < count; i++) {
        if (style.width && i > 0 && i % style.width == 0)
            out = mempcpy(out, line_end(style), strlen(line_end(style)));
        uint32_t at = i * 6 / 8, pair = 0;
        for (uint32_t byte = at; byte < at + 2; byte++)
            pair = pair << 8 | (byte < plain.size ? plain.data[byte] : 0);
        *out++ = at < plain.size
                     ? (uint8_t)alphabets[style.is_for_urls][pair >> (10 - i * 6 % 8) & 63]
                     : '=';
    }
}
