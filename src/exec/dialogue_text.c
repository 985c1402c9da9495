#include "exec/dialogue_text.h"

#include <string.h>
#include <sys/param.h>

#include "base/draft.h"
#include "exec/dialogue.h"

enum {
    BINARY_SHARE = 8, // a part is dumped in hex if over one byte in so many is no text
    DUMP_ROW_BYTES = 16,
    SHORT_PARTS = 8,
    SHORT_LINES = 2, // of each
    SHORT_COLUMNS = 80,
};

static bool is_printable(uint8_t byte)
{
    return byte >= ' ' && byte <= '~';
}

static bool is_binary(struct input bytes)
{
    uint32_t odd = 0;
    for (const uint8_t *at = bytes.data; at < bytes.data + bytes.size; at++)
        odd += !is_printable(*at) && *at != '\n' && *at != '\r' && *at != '\t';
    return odd > bytes.size / BINARY_SHARE;
}

static void put_escaped(FILE *out, uint8_t byte)
{
    static const char named[] = "\n\r\t\\", names[] = "nrt\\";
    const char *found = byte ? strchr(named, byte) : NULL;
    if (found)
        fprintf(out, "\\%c", names[found - named]);
    else
        fprintf(out, is_printable(byte) ? "%c" : "\\x%02x", byte);
}

static void put_lines(FILE *out, struct input bytes)
{
    for (uint32_t i = 0; i < bytes.size; i++) {
        fputs(i && bytes.data[i - 1] == '\n' ? "\n  " : "", out);
        put_escaped(out, bytes.data[i]);
    }
}

static void put_row(FILE *out, const uint8_t *row, uint32_t size)
{
    for (uint32_t i = 0; i < size; i++)
        fprintf(out, " %02x", row[i]);
    fprintf(out, "%*s  |", (int)(DUMP_ROW_BYTES - size) * 3, "");
    for (uint32_t i = 0; i < size; i++)
        fputc(is_printable(row[i]) ? row[i] : '.', out);
    fputc('|', out);
}

static void put_dump(FILE *out, struct input bytes)
{
    for (uint32_t offset = 0; offset < bytes.size; offset += DUMP_ROW_BYTES) {
        fprintf(out, "%s%04x ", offset ? "\n  " : "", offset);
        put_row(out, bytes.data + offset, MIN(bytes.size - offset, DUMP_ROW_BYTES));
    }
}

char *dialogue_text(struct input dialogue)
{
    struct draft draft;
    FILE *out = draft_open(&draft);
    struct dialogue_turn turn;
    for (uint32_t offset = 0; dialogue_next(dialogue, &offset, &turn);) {
        fputs(turn.is_from_target ? "< " : "> ", out);
        (is_binary(turn.bytes) ? put_dump : put_lines)(out, turn.bytes);
        fputc('\n', out);
    }
    return draft_finish(&draft);
}

static const char *next_line(const char *line)
{
    const char *end = strchrnul(line, '\n');
    return end + (*end == '\n');
}

static size_t count_parts(const char *text)
{
    size_t count = 0;
    for (const char *line = text; *line; line = next_line(line))
        count += *line != ' ';
    return count;
}

static void put_clipped(FILE *out, const char *line)
{
    size_t length = strcspn(line, "\n");
    fprintf(out, "%.*s%s\n", (int)MIN(length, SHORT_COLUMNS), line,
            length > SHORT_COLUMNS ? "..." : "");
}

char *dialogue_text_shorten(const char *text)
{
    struct draft draft;
    FILE *out = draft_open(&draft);
    size_t parts_left = count_parts(text), lines = 0;
    fputs(parts_left > SHORT_PARTS ? "...\n" : "", out);
    for (const char *line = text; *line; line = next_line(line)) {
        bool starts_part = *line != ' ';
        parts_left -= starts_part;
        lines = starts_part ? 1 : lines + 1;
        if (parts_left < SHORT_PARTS && lines <= SHORT_LINES + 1)
            put_clipped(out, lines > SHORT_LINES ? "  ..." : line);
    }
    return draft_finish(&draft);
}
