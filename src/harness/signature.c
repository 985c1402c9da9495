#include "harness/signature.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

#define BLANKS       " \t\r\n"
#define WORD_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789"
#define ARGUMENT_HELP                                                                              \
    "use data, size, string, path, fd, file, out(BYTES), a number, \"text\", a variable, & "       \
    "before one of these, or _"

enum {
    MAX_BUFFER_BYTES = 1 << 30,
    NO_VARIABLE = 0, // takes the results that nobody has named
};

static const char *const input_words[] = {
    [STEP_DATA] = "data", [STEP_SIZE] = "size", [STEP_STRING] = "string",
    [STEP_PATH] = "path", [STEP_FD] = "fd",     [STEP_FILE] = "file",
};

struct parser {
    struct signature *signature;
    char *names[MAX_VARIABLES]; // NULL for one that holds an argument
    uint8_t variable_count;
    uint64_t may_fail; // the variables that a call with the input has set
    bool has_input;    // from here on, calls are part of each run
    struct error *error;
};

// Text.

static char *trim(char *text)
{
    char *end = strchr(text += strspn(text, BLANKS), '\0');
    while (end > text && strchr(BLANKS, end[-1]))
        *--end = '\0';
    return text;
}

// The first of `wanted` that is outside quotes and inner parentheses; or the end.
static char *find_outside(char *text, const char *wanted)
{
    bool quoted = false;
    for (int depth = 0; *text && (quoted || depth || !strchr(wanted, *text)); text++) {
        if (quoted && *text == '\\' && text[1])
            text++;
        else if (*text == '"')
            quoted = !quoted;
        else if (!quoted)
            depth += (*text == '(') - (*text == ')');
    }
    return text;
}

// Like strsep, but as find_outside finds the separator.
static char *take_item(char **rest, const char *separator)
{
    char *item = *rest, *end = find_outside(item, separator);
    *rest = *end ? end + 1 : NULL;
    *end = '\0';
    return trim(item);
}

// The opening one of the parentheses that end the text, or NULL.
static char *last_parentheses(char *text)
{
    for (char *open; *(open = find_outside(text, "(")); text++) {
        text = find_outside(open + 1, ")");
        if (!*text || !text[1])
            return *text ? open : NULL;
    }
    return NULL;
}

// Undoes C's escapes in place, and gives the size with a NUL; or 0 if it is not one quoted string.
static size_t unquote(char *text)
{
    static const char letters[] = "\\\"nrt0", meanings[] = "\\\"\n\r\t";
    char *to = text;
    const char *at = text + 1;
    for (; *at && *at != '"'; at++) {
        const char *letter = *at == '\\' && at[1] ? strchr(letters, at[1]) : NULL;
        if (*at != '\\') {
            *to++ = *at;
        } else if (letter) {
            *to++ = meanings[letter - letters];
            at++;
        } else if (at[1] == 'x' && isxdigit((uint8_t)at[2]) && isxdigit((uint8_t)at[3])) {
            *to++ = (char)strtoul((char[]){at[2], at[3], 0}, NULL, 16);
            at += 3;
        } else {
            return 0;
        }
    }
    bool is_whole = *at && !at[1];
    *to++ = '\0';
    return is_whole ? (size_t)(to - text) : 0;
}

static bool read_number(const char *text, struct plan_operand *operand)
{
    char *end;
    errno = 0;
    *operand = (struct plan_operand){OPERAND_NUMBER, *text == '-' ? (uint64_t)strtoll(text, &end, 0)
                                                                  : strtoull(text, &end, 0)};
    if (*end && strchr(text, '.')) {
        double real = strtod(text, &end);
        operand->kind = OPERAND_REAL;
        memcpy(&operand->value, &real, sizeof real);
    }
    return strcmp(text, "NULL") == 0 || (end > text && !*end && !errno);
}

// The plan.

static bool add_bytes(struct signature *signature, const char *bytes, size_t size, uint32_t *offset,
                      struct error *error)
{
    if (size > PLAN_TEXT_BYTES - signature->text_size)
        return fail(error, "the strings of --function take over %d KiB; shorten them",
                    PLAN_TEXT_BYTES >> 10);
    *offset = signature->text_size;
    memcpy(signature->plan.text + *offset, bytes, size);
    signature->text_size += (uint32_t)size;
    return true;
}

bool signature_add_text(struct signature *signature, const char *text, uint32_t *offset,
                        struct error *error)
{
    return add_bytes(signature, text, strlen(text) + 1, offset, error);
}

// The latest of that name.
static uint8_t find_variable(const struct parser *parser, const char *name)
{
    uint8_t index = parser->variable_count - 1;
    while (index != NO_VARIABLE &&
           !(parser->names[index] && strcmp(parser->names[index], name) == 0))
        index--;
    return index;
}

// What does not depend on the input is done once.
static bool add_step(struct parser *parser, struct plan_step step, const char *name,
                     uint8_t *variable)
{
    struct plan *plan = &parser->signature->plan;
    bool names_variable = step.kind == STEP_SET && step.operands[0].kind == OPERAND_VARIABLE;
    bool is_constant = step.kind < STEP_CALL && !names_variable;
    parser->has_input |= step.kind > STEP_CALL;
    struct plan_steps *steps = parser->has_input && !is_constant ? &plan->each_run : &plan->once;
    if (steps->count == MAX_STEPS || parser->variable_count == MAX_VARIABLES)
        return fail(parser->error,
                    "there are over %d calls or values; write a harness in C instead",
                    MAX_VARIABLES - 1);
    if (name || step.kind != STEP_CALL) {
        step.variable = parser->variable_count++;
        parser->names[step.variable] = name ? format_string("%s", name) : NULL;
    }
    steps->items[steps->count++] = step;
    *variable = step.variable;
    return true;
}

static bool store(struct parser *parser, struct plan_step step, const char *name,
                  struct plan_operand *operand)
{
    uint8_t variable = NO_VARIABLE;
    bool ok = add_step(parser, step, name, &variable);
    *operand = (struct plan_operand){OPERAND_VARIABLE, variable};
    return ok;
}

// Arguments.

static bool parse_buffer(struct parser *parser, char *text, struct plan_operand *operand)
{
    char *size = text + strlen("out(");
    size[strlen(size) - 1] = '\0';
    if (!read_number(trim(size), operand) || operand->kind != OPERAND_NUMBER ||
        operand->value > MAX_BUFFER_BYTES)
        return fail(parser->error, "'%s' is no size; give out() a number of bytes up to 1 GiB",
                    size);
    return store(parser, (struct plan_step){STEP_BUFFER, .operands = {*operand}}, NULL, operand);
}

static bool parse_string(struct parser *parser, const char *text, struct plan_operand *operand)
{
    char *bytes = format_string("%s", text);
    size_t size = unquote(bytes);
    uint32_t offset = 0;
    bool ok = size
                  ? add_bytes(parser->signature, bytes, size, &offset, parser->error)
                  : fail(parser->error,
                         "%s is no string; close its quotes, and escape only \\\\ \\\" \\n \\r \\t "
                         "\\0 and \\xNN",
                         text);
    free(bytes);
    *operand = (struct plan_operand){OPERAND_TEXT, offset};
    return ok;
}

static bool parse_value(struct parser *parser, char *text, struct plan_operand *operand)
{
    if (*text == '"')
        return parse_string(parser, text, operand);
    if (strncmp(text, "out(", strlen("out(")) == 0 && last_parentheses(text))
        return parse_buffer(parser, text, operand);
    if (read_number(text, operand))
        return true;
    *operand = (struct plan_operand){OPERAND_VARIABLE, find_variable(parser, text)};
    if (operand->value != NO_VARIABLE)
        return true;
    for (enum step_kind kind = STEP_DATA; kind < COUNT_OF(input_words); kind++) {
        if (strcmp(text, input_words[kind]) == 0) {
            parser->signature->inputs |= 1U << kind;
            return store(parser, (struct plan_step){.kind = kind}, text, operand);
        }
    }
    return fail(parser->error, "'%s' is no argument; " ARGUMENT_HELP, text);
}

static bool is_word(const char *text)
{
    return *text && !isdigit((uint8_t)*text) && !text[strspn(text, WORD_LETTERS)];
}

static bool parse_argument(struct parser *parser, char *text, struct plan_operand *operand)
{
    *operand = (struct plan_operand){OPERAND_KEPT, 0};
    if (strcmp(text, "_") == 0)
        return true;
    if (*text != '&')
        return parse_value(parser, text, operand);

    // A name that is first seen after & is a new variable, for the function to fill.
    text = trim(text + 1);
    bool is_known = parse_value(parser, text, operand);
    if (!is_known && !is_word(text))
        return false;
    if (!is_known)
        *operand = (struct plan_operand){OPERAND_NUMBER, 0};
    if (operand->kind != OPERAND_VARIABLE &&
        !store(parser, (struct plan_step){STEP_SET, .operands = {*operand}}, is_known ? NULL : text,
               operand))
        return false;
    operand->kind = OPERAND_POINTER;
    return true;
}

static bool parse_arguments(struct parser *parser, const char *list, struct plan_step *call)
{
    char *copy = format_string("%s", list);
    size_t reals = 0;
    bool ok = true;
    for (char *rest = *trim(copy) ? copy : NULL; ok && rest;) {
        struct plan_operand operand;
        ok = parse_argument(parser, take_item(&rest, ","), &operand);
        reals += operand.kind == OPERAND_REAL;
        if (ok && (reals > MAX_REALS || call->operand_count + 1U - reals > MAX_INTEGERS))
            ok = fail(parser->error, "a call takes at most %d arguments, and %d with a fraction",
                      MAX_INTEGERS, MAX_REALS);
        if (ok)
            call->operands[call->operand_count++] = operand;
    }
    free(copy);
    return ok;
}

// Statements.

// A function that makes something of the input gives 0 if it cannot, and then nothing may use that.
static bool add_call(struct parser *parser, struct plan_step call, const char *result)
{
    struct signature *signature = parser->signature;
    uint64_t filled = 0;
    for (const struct plan_operand *at = call.operands; at < call.operands + call.operand_count;
         at++) {
        if (at->kind == OPERAND_KEPT && call.callee > 0 && !signature->keeps_arguments)
            return fail(parser->error, "_ stands for what the program passed to the first "
                                       "function; use it in that call too");
        signature->keeps_arguments |= at->kind == OPERAND_KEPT;
        if (at->kind == OPERAND_VARIABLE)
            call.needs |= parser->may_fail & 1UL << at->value;
        if (at->kind == OPERAND_POINTER)
            filled |= 1UL << at->value;
    }
    parser->has_input |= signature->keeps_arguments;
    uint8_t variable;
    if (!add_step(parser, call, result, &variable))
        return false;
    for (enum step_kind kind = STEP_DATA; kind < COUNT_OF(input_words); kind++)
        filled &= ~(1UL << find_variable(parser, input_words[kind]));
    if (parser->has_input)
        parser->may_fail |= filled | 1UL << variable;
    return true;
}

static bool parse_call(struct parser *parser, char *text, const char *result)
{
    struct signature *signature = parser->signature;
    if (signature->plan.callee_count == MAX_STEPS)
        return fail(parser->error, "there are over %d calls; write a harness in C instead",
                    MAX_STEPS);
    struct plan_step call = {STEP_CALL, .callee = (uint8_t)signature->plan.callee_count++};
    struct callee_name *callee = &signature->callees[call.callee];
    callee->name = format_string("%s", text);

    char *open = last_parentheses(text);
    if (!open && *find_outside(text, "(\"") && !strstr(text, "::"))
        return fail(parser->error, "cannot read '%s'; write NAME(ARGUMENTS), and ; between calls",
                    text);
    if (open)
        open[strlen(open) - 1] = '\0';
    if (open && parse_arguments(parser, open + 1, &call)) {
        callee->name[open - text] = '\0';
        trim(callee->name);
        return *callee->name ? add_call(parser, call, result)
                             : fail(parser->error, "a call has no name; write NAME(ARGUMENTS)");
    }
    if (open)
        callee->why_whole = *parser->error;
    call.operand_count = 0;
    return parse_arguments(parser, "data, size", &call) && add_call(parser, call, result);
}

static bool parse_statement(struct parser *parser, char *text)
{
    char *name = NULL, *after = text + strspn(text, WORD_LETTERS);
    after += strspn(after, BLANKS);
    if (*after == '=' && after[1] != '=') {
        *after = '\0';
        name = trim(text);
        text = trim(after + 1);
        if (!is_word(name) || strcmp(name, "_") == 0 || !*text)
            return fail(parser->error, "cannot set '%s'; write VARIABLE = NAME(ARGUMENTS)", name);
    }
    struct plan_operand operand;
    bool is_value = name && (strchr("\"&", *text) || strncmp(text, "out(", strlen("out(")) == 0 ||
                             read_number(text, &operand));
    if (!is_value)
        return parse_call(parser, text, name);
    return parse_argument(parser, text, &operand) &&
           store(parser, (struct plan_step){STEP_SET, .operands = {operand}}, name, &operand);
}

bool signature_parse(struct signature *signature, const char *text, struct error *error)
{
    *signature = (struct signature){.plan.magic = DRIVER_MAGIC, .text_size = 1};
    struct parser parser = {signature, .variable_count = 1, .error = error};
    char *copy = format_string("%s", text);
    bool ok = true;
    for (char *rest = copy; ok && rest;) {
        char *statement = take_item(&rest, ";");
        ok = !*statement || parse_statement(&parser, statement);
    }
    free(copy);
    for (size_t i = 0; i < parser.variable_count; i++)
        free(parser.names[i]);
    if (ok && !signature->plan.callee_count)
        return fail(error, "it calls nothing; write NAME(ARGUMENTS)");
    return ok && (signature->inputs || signature->keeps_arguments ||
                  fail(error, "no argument takes the input; use data, string, path, fd or file"));
}

void signature_close(struct signature *signature)
{
    for (size_t i = 0; i < signature->plan.callee_count; i++)
        free(signature->callees[i].name);
}
