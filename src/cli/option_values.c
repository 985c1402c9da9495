#include "cli/option_values.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "abi/shared.h"
#include "base/memory.h"
#include "base/variables.h"
#include "sync/nats/address.h"

enum {
    MAX_EXTENSION_LENGTH = 32, // bytes; leaves room in a file name for all that precedes it
    MAX_VARIABLE_LENGTH = sizeof(((struct setup *)0)->input_variable) - 1,
};

bool parse_flag(const struct option_row *row, const char *text, void *field, struct error *why)
{
    (void)row, (void)text, (void)why;
    *(bool *)field = true;
    return true;
}

bool parse_on(const struct option_row *row, const char *text, void *field, struct error *why)
{
    (void)row, (void)text, (void)why;
    *(enum toggle *)field = TOGGLE_ON;
    return true;
}

bool parse_off(const struct option_row *row, const char *text, void *field, struct error *why)
{
    (void)row, (void)text, (void)why;
    *(enum toggle *)field = TOGGLE_OFF;
    return true;
}

bool parse_path(const struct option_row *row, const char *text, void *field, struct error *why)
{
    (void)row;
    const char **path = field;
    if (*path)
        return fail(why, "one path, and already has '%s'", *path);
    *path = text;
    return *text || fail(why, "a path");
}

bool parse_url(const struct option_row *row, const char *text, void *field, struct error *why)
{
    (void)row;
    *(const char **)field = text;
    return address_parse(&(struct nats_address){0}, text, why);
}

bool parse_input_place(const struct option_row *row, const char *text, void *field,
                       struct error *why)
{
    (void)row;
    *(const char **)field = text;
    const char *name = config_input_variable(&(struct target_config){.input_place = text});
    if (!name)
        return strcmp(text, "argv") == 0 ||
               fail(why, "argv or env:NAME (-i names the files to run)");
    if (!*name || strchr(name, '=') || strlen(name) > MAX_VARIABLE_LENGTH)
        return fail(why, "env: and a name of up to %d bytes, without =", MAX_VARIABLE_LENGTH);
    return !variable_matches(name, "LD_* GLIBC_TUNABLES *SAN_OPTIONS") ||
           fail(why, "no variable of the loader or a sanitizer, which read theirs before the input "
                     "is there");
}

static bool is_port_number(const char *text)
{
    char *end;
    unsigned long number = strtoul(text, &end, 10);
    return isdigit((unsigned char)*text) && !*end && number >= 1 && number <= UINT16_MAX;
}

// HOST:PORT is a likelier meaning of a colon than a file's name.
static bool is_socket_path(const char *text)
{
    return text[strspn(text, "+-0123456789")] && (!strchr(text, ':') || strchr("@./", *text)) &&
           strlen(text) <= sizeof((struct sockaddr_un){0}.sun_path);
}

bool parse_port(const struct option_row *row, const char *text, void *field, struct error *why)
{
    (void)row;
    *(const char **)field = text;
    size_t prefix = strlen("tcp:");
    bool has_protocol = strncmp(text, "tcp:", prefix) == 0 || strncmp(text, "udp:", prefix) == 0;
    return is_port_number(has_protocol ? text + prefix : text) || is_socket_path(text) ||
           fail(why,
                "a number from 1 to 65535, perhaps after tcp: or udp:, or a Unix socket's path");
}

bool parse_extension(const struct option_row *row, const char *text, void *field, struct error *why)
{
    (void)row;
    text += *text == '.';
    *(const char **)field = text;
    return (*text && !strchr(text, '/') && strlen(text) <= MAX_EXTENSION_LENGTH) ||
           fail(why, "an extension such as png, of at most %d bytes", MAX_EXTENSION_LENGTH);
}

// AFL's -M NAME:1/3 splits the deterministic stages. We take the name, and split nothing.
bool parse_instance(const struct option_row *row, const char *text, void *field, struct error *why)
{
    struct instance_name *name = field;
    if (*name->text)
        return fail(why, "one name, and -M or -S has given '%s'", name->text);
    name->is_main = row->name[1] == 'M';
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_' || text[length] == '-')
        length++;
    const char *rest = text + length;
    if (name->is_main && *rest == ':')
        rest += 1 + strspn(rest + 1, "0123456789/");
    snprintf(name->text, sizeof name->text, "%.*s", (int)length, text);
    return (length > 0 && length <= MAX_INSTANCE_NAME && !*rest) ||
           fail(why, "a name of up to %d letters, digits, _ and -", MAX_INSTANCE_NAME);
}

void word_list_add(struct word_list *list, const char *word)
{
    RESERVE(list->items, list->capacity, list->count + 2);
    list->items[list->count++] = word;
}

bool parse_list(const struct option_row *row, const char *text, void *field, struct error *why)
{
    struct word_list *list = field;
    if (row->most && list->count == row->most)
        return fail(why, "at most %" PRIu64 " values", row->most);
    word_list_add(list, text);
    return *text || fail(why, "a %s", row->value);
}

// Decimal digits within the row's range, followed by exactly `suffix`.
static bool read_number(const struct option_row *row, const char *text, const char *suffix,
                        uint64_t *value, struct error *why)
{
    size_t digits = strspn(text, "0123456789");
    errno = 0;
    *value = strtoull(text, NULL, 10);
    return (digits > 0 && strcmp(text + digits, suffix) == 0 && errno == 0 &&
            *value >= row->least && *value <= row->most) ||
           fail(why, "a whole number from %" PRIu64 " to %" PRIu64, row->least, row->most);
}

bool parse_number(const struct option_row *row, const char *text, void *field, struct error *why)
{
    struct number *number = field;
    number->given = true;
    return read_number(row, text, "", &number->value, why);
}

bool parse_limit(const struct option_row *row, const char *text, void *field, struct error *why)
{
    return parse_number(row, strcmp(text, "none") == 0 ? "0" : text, field, why);
}

bool parse_jobs(const struct option_row *row, const char *text, void *field, struct error *why)
{
    *(struct number *)field = (struct number){.given = true};
    return strcmp(text, "auto") == 0 || parse_number(row, text, field, why) ||
           fail(why, "auto, or a whole number from 1 to %" PRIu64, row->most);
}

bool parse_timeout(const struct option_row *row, const char *text, void *field, struct error *why)
{
    uint64_t ms;
    bool is_ceiling = strchr(text, '+') != NULL;
    if (!read_number(row, text, is_ceiling ? "+" : "", &ms, why))
        return false;
    *(struct timeout *)field = (struct timeout){.ms = (uint32_t)ms, .is_ceiling = is_ceiling};
    return true;
}

bool parse_fraction(const struct option_row *row, const char *text, void *field, struct error *why)
{
    (void)row;
    char *end;
    double value = strtod(text, &end);
    *(struct fraction *)field = (struct fraction){.value = value, .given = true};
    return (end != text && !*end && !text[strspn(text, "0123456789.")] && value <= 1) ||
           fail(why, "a number from 0 to 1");
}

bool parse_chance(const struct option_row *row, const char *text, void *field, struct error *why)
{
    return (parse_fraction(row, text, field, why) && ((struct fraction *)field)->value > 0) ||
           fail(why, "a number above 0, up to 1");
}

// Stores the position of `text` among the choices, which are in the order of their enum.
bool parse_choice(const struct option_row *row, const char *text, void *field, struct error *why)
{
    const char *choice = row->value;
    for (unsigned position = 0; *choice; position++) {
        size_t length = strcspn(choice, "|");
        if (strlen(text) == length && strncmp(text, choice, length) == 0) {
            *(unsigned *)field = position;
            return true;
        }
        choice += length + (choice[length] == '|');
    }
    return fail(why, "one of %s", row->value);
}

// Stores the choice itself.
bool parse_name(const struct option_row *row, const char *text, void *field, struct error *why)
{
    unsigned position;
    *(const char **)field = text;
    return parse_choice(row, text, &position, why);
}

// Stores the position, as a number that was given.
bool parse_position(const struct option_row *row, const char *text, void *field, struct error *why)
{
    unsigned position;
    if (!parse_choice(row, text, &position, why))
        return false;
    *(struct number *)field = (struct number){.value = position, .given = true};
    return true;
}

// Sets a bit for the position of each of the choices between commas.
bool parse_set(const struct option_row *row, const char *text, void *field, struct error *why)
{
    char *list = format_string("%s", text);
    bool ok = true;
    for (char *rest = list; ok && rest;) {
        unsigned position;
        ok = parse_choice(row, strsep(&rest, ","), &position, why);
        if (ok)
            *(unsigned *)field |= 1U << position;
    }
    free(list);
    return ok || fail(why, "any of %s, with commas between", row->value);
}

bool parse_back_end(const struct option_row *row, const char *text, void *field, struct error *why)
{
    (void)row;
    const struct back_end **back_end = field;
    *back_end = back_end_named(text);
    return *back_end || strcmp(text, "auto") == 0 || fail(why, "one of " TRACE_CHOICES);
}

// The sides of a comparison in turn, as in `--trace pt,afl` or `--trace pt --trace afl`.
bool parse_sides(const struct option_row *row, const char *text, void *field, struct error *why)
{
    struct compare_options *compare = field;
    char *rest = strdupa(text);
    for (const char *name; (name = strsep(&rest, ","));) {
        if (compare->traces_named == COUNT_OF(compare->traces))
            return fail(why, "at most two back ends");
        if (!parse_back_end(row, name, &compare->traces[compare->traces_named++], why))
            return false;
    }
    return true;
}

bool parse_rival(const struct option_row *row, const char *text, void *field, struct error *why)
{
    struct compare_options *compare = field;
    if (strchr(text, '/'))
        return parse_path(row, text, &compare->program, why);
    return parse_back_end(row, text, &compare->traces[1], why) ||
           fail(why, "one of " TRACE_CHOICES ", or a path such as ./readelf-afl");
}

bool parse_statuses(const struct option_row *row, const char *text, void *field, struct error *why)
{
    struct exit_set *exits = field;
    exits->given = true;
    char *list = format_string("%s", text);
    bool ok = true;
    for (char *rest = list; ok && rest;) {
        struct number status;
        ok = parse_number(row, strsep(&rest, ","), &status, why);
        if (ok)
            exits->has[status.value] = true;
    }
    free(list);
    return ok || fail(why, "exit statuses from 0 to 255, with commas between");
}
