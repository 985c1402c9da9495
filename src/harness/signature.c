#include "harness/signature.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "harness/syntax.h"

#define BUFFER_START "out("

enum {
    MAX_BUFFER_BYTES = 1 << 30
};

struct parser {
    struct signature *signature;
    struct planner planner;
    struct error *error;
};

// Arguments.

static bool find_input_form(const char *word, enum step_kind *form)
{
    static const char *const words[] = {
        [STEP_DATA] = "data", [STEP_SIZE] = "size", [STEP_STRING] = "string",
        [STEP_PATH] = "path", [STEP_FD] = "fd",     [STEP_FILE] = "file",
    };
    for (*form = STEP_DATA; *form < COUNT_OF(words); ++*form)
        if (strcmp(word, words[*form]) == 0)
            return true;
    return false;
}

static bool is_known_word(const struct parser *parser, const char *text)
{
    enum step_kind form;
    return planner_find(&parser->planner, text) != NO_VARIABLE || find_input_form(text, &form);
}

static bool is_buffer(char *text)
{
    return strncmp(text, BUFFER_START, strlen(BUFFER_START)) == 0 &&
           syntax_last_parentheses(text) == text + strlen(BUFFER_START) - 1;
}

// Whether it is meant as one, even if it has a mistake.
static bool is_argument(const struct parser *parser, char *text)
{
    struct plan_operand number;
    return *text == '"' || *text == '&' || strcmp(text, "_") == 0 || is_buffer(text) ||
           syntax_read_number(text, &number) || is_known_word(parser, text);
}

// Turns the operand into a variable that has its value.
static bool store(struct parser *parser, enum step_kind kind, const char *name,
                  struct plan_operand *operand)
{
    return planner_add_value(&parser->planner, (struct plan_step){kind, .operands = {*operand}},
                             name, operand, parser->error);
}

static bool parse_buffer(struct parser *parser, char *text, struct plan_operand *operand)
{
    text[strlen(text) - 1] = '\0';
    const char *size = syntax_trim(text + strlen(BUFFER_START));
    if (!syntax_read_number(size, operand) || operand->kind != OPERAND_NUMBER ||
        operand->value > MAX_BUFFER_BYTES)
        return fail(parser->error, "'%.200s' is no size; give out() a number of bytes up to 1 GiB",
                    size);
    return store(parser, STEP_BUFFER, NULL, operand);
}

static bool parse_string(struct parser *parser, const char *text, struct plan_operand *operand)
{
    char *bytes = format_string("%s", text);
    size_t size = syntax_unquote(bytes);
    uint32_t offset = 0;
    bool ok = size ? plan_add_bytes(parser->planner.plan, bytes, size, &offset, parser->error)
                   : fail(parser->error,
                          "%.200s is no string; within one pair of quotes, escape only \\\\ \\\" "
                          "\\n \\r \\t \\0 and \\xNN",
                          text);
    free(bytes);
    *operand = (struct plan_operand){OPERAND_TEXT, offset};
    return ok;
}

static bool parse_value(struct parser *parser, char *text, struct plan_operand *operand)
{
    if (*text == '"')
        return parse_string(parser, text, operand);
    if (is_buffer(text))
        return parse_buffer(parser, text, operand);
    if (syntax_read_number(text, operand))
        return true;
    *operand = (struct plan_operand){OPERAND_VARIABLE, planner_find(&parser->planner, text)};
    if (operand->value != NO_VARIABLE)
        return true;
    enum step_kind form;
    if (find_input_form(text, &form))
        return planner_add_value(&parser->planner, (struct plan_step){.kind = form}, text, operand,
                                 parser->error);
    return fail(parser->error,
                "'%.200s' is no argument; use data, size, string, path, fd, file, out(BYTES), a "
                "number, \"text\", a variable, & before one of these, or _",
                text);
}

// A name that is first seen here is a new variable, for the function to fill.
static bool parse_pointer(struct parser *parser, char *text, struct plan_operand *operand)
{
    bool is_new = syntax_is_identifier(text) && !is_known_word(parser, text);
    *operand = (struct plan_operand){OPERAND_NUMBER, 0};
    if (!is_new && !parse_value(parser, text, operand))
        return false;
    if (operand->kind != OPERAND_VARIABLE &&
        !store(parser, STEP_SET, is_new ? text : NULL, operand))
        return false;
    operand->kind = OPERAND_POINTER;
    return true;
}

static bool parse_argument(struct parser *parser, char *text, struct plan_operand *operand)
{
    *operand = (struct plan_operand){OPERAND_KEPT, 0};
    if (*text == '&')
        return parse_pointer(parser, syntax_trim(text + 1), operand);
    return strcmp(text, "_") == 0 || parse_value(parser, text, operand);
}

// Calls.

static bool note_kept(struct parser *parser, const struct plan_step *call)
{
    parser->signature->keeps_arguments |= call->callee == 0;
    return parser->signature->keeps_arguments ||
           fail(parser->error, "_ stands for what the program passed to the first function; use it "
                               "in that call too");
}

static bool parse_arguments(struct parser *parser, char *list, struct plan_step *call)
{
    size_t integers = 0, reals = 0;
    for (char *rest = *syntax_trim(list) ? list : NULL; rest;) {
        struct plan_operand operand;
        if (!parse_argument(parser, syntax_take_item(&rest, ','), &operand) ||
            (operand.kind == OPERAND_KEPT && !note_kept(parser, call)))
            return false;
        if (operand.kind == OPERAND_REAL ? ++reals > MAX_REALS : ++integers > MAX_INTEGERS)
            return fail(parser->error,
                        "a call has over %d arguments, or over %d with a fraction; write a harness "
                        "in C instead",
                        MAX_INTEGERS, MAX_REALS);
        call->operands[call->operand_count++] = operand;
    }
    return true;
}

// The parentheses that end a C++ name hold types. One that takes the input is a pointer or a class.
static bool holds_types(const struct parser *parser, const char *parentheses)
{
    char *list = format_string("%.*s", (int)strlen(parentheses) - 2, parentheses + 1);
    bool are_types = strpbrk(list, "*<:");
    for (char *rest = list; are_types && rest;)
        are_types = !is_argument(parser, syntax_take_item(&rest, ','));
    free(list);
    return are_types;
}

static bool parse_call(struct parser *parser, char *text, const char *result)
{
    struct plan *plan = parser->planner.plan;
    char usual[] = "data, size", *list = usual, *open = syntax_last_parentheses(text);
    if (open && !holds_types(parser, open)) {
        open[strlen(open) - 1] = '\0';
        *open = '\0';
        list = open + 1;
    }
    if (!*syntax_trim(text))
        return fail(parser->error, "a call has no name; write NAME(ARGUMENTS)");
    if (plan->callee_count == MAX_STEPS)
        return fail(parser->error, "there are over %d calls; write a harness in C instead",
                    MAX_STEPS);
    struct plan_step call = {STEP_CALL, .callee = (uint8_t)plan->callee_count++};
    parser->signature->callees[call.callee] = format_string("%s", text);
    return parse_arguments(parser, list, &call) &&
           planner_add_call(&parser->planner, call, result, parser->error);
}

// Statements.

static bool parse_assignment(struct parser *parser, const char *name, char *text)
{
    struct plan_operand operand;
    if (!parse_argument(parser, text, &operand))
        return false;
    if (operand.kind == OPERAND_KEPT || operand.kind == OPERAND_REAL)
        return fail(parser->error, "a variable cannot hold %.200s; write that in the call itself",
                    text);
    return store(parser, STEP_SET, name, &operand);
}

static bool parse_statement(struct parser *parser, char *text)
{
    if (!syntax_is_balanced(text))
        return fail(parser->error,
                    "the quotes or parentheses of '%.200s' do not pair up; write "
                    "NAME(ARGUMENTS), and ; between calls",
                    text);
    const char *name = syntax_take_assignee(&text);
    if (name && !syntax_is_identifier(name))
        return fail(parser->error, "cannot set '%.200s'; write VARIABLE = NAME(ARGUMENTS)", name);
    return name && is_argument(parser, text) ? parse_assignment(parser, name, text)
                                             : parse_call(parser, text, name);
}

static bool parse_statements(struct parser *parser, char *rest)
{
    while (rest) {
        char *statement = syntax_take_item(&rest, ';');
        if (*statement && !parse_statement(parser, statement))
            return false;
    }
    if (!parser->planner.plan->callee_count)
        return fail(parser->error, "it calls nothing; write NAME(ARGUMENTS)");
    return parser->planner.is_in_run ||
           fail(parser->error, "no argument takes the input; use data, string, path, fd or file");
}

struct signature *signature_open(const char *text, struct error *error)
{
    struct parser parser = {allocate(1, sizeof *parser.signature), .error = error};
    planner_open(&parser.planner, &parser.signature->plan);
    char *copy = format_string("%s", text);
    bool ok = parse_statements(&parser, copy);
    free(copy);
    planner_close(&parser.planner);
    if (ok)
        return parser.signature;
    error_set(error, "cannot use --function: %s", error->message);
    signature_close(parser.signature);
    return NULL;
}

void signature_close(struct signature *signature)
{
    for (size_t i = 0; signature && i < signature->plan.callee_count; i++)
        free(signature->callees[i]);
    free(signature);
}
