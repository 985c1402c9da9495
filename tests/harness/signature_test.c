#include "harness/signature.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include <criterion/criterion.h>

#include "base/draft.h"
#include "base/memory.h"
#include "base/random.h"

static void put_operand(FILE *out, const struct plan *plan, struct plan_operand operand)
{
    static const char *const marks[] = {
        [OPERAND_NUMBER] = "", [OPERAND_VARIABLE] = "v", [OPERAND_POINTER] = "&v"};
    if (operand.kind == OPERAND_KEPT)
        fputc('_', out);
    else if (operand.kind == OPERAND_TEXT)
        fprintf(out, "'%s'", plan->text + operand.value);
    else if (operand.kind == OPERAND_REAL)
        fprintf(out, "real:%" PRIx64, operand.value);
    else
        fprintf(out, "%s%" PRId64, marks[operand.kind], (int64_t)operand.value);
}

static void put_step(FILE *out, const struct signature *signature, const struct plan_step *step)
{
    static const char *const kinds[] = {"",       "out:", "",   "data", "size",
                                        "string", "path", "fd", "file"};
    if (step->variable != NO_VARIABLE)
        fprintf(out, "v%u=", step->variable);
    fputs(kinds[step->kind], out);
    if (step->kind < STEP_CALL)
        put_operand(out, &signature->plan, step->operands[0]);
    if (step->kind != STEP_CALL)
        return;
    fprintf(out, "%s[", signature->callees[step->callee]);
    for (size_t i = 0; i < step->operand_count; i++) {
        fputs(i ? " " : "", out);
        put_operand(out, &signature->plan, step->operands[i]);
    }
    fputc(']', out);
    for (uint64_t left = step->needs; left; left &= left - 1)
        fprintf(out, "?v%d", __builtin_ctzl(left));
}

// `wanted` has the steps that are taken once, then |, then those of each run. ?vN follows a call
// that is left out if that variable is 0.
static void expect_plan(const char *text, const char *wanted)
{
    struct error error;
    struct signature *signature = signature_open(text, &error);
    cr_assert_not_null(signature, "%s: %s", text, error.message);
    const struct plan *plan = &signature->plan;
    struct draft draft;
    FILE *out = draft_open(&draft);
    for (size_t i = 0; i < plan->once.count; i++) {
        put_step(out, signature, &plan->once.items[i]);
        fputc(' ', out);
    }
    fputc('|', out);
    for (size_t i = 0; i < plan->each_run.count; i++) {
        fputc(' ', out);
        put_step(out, signature, &plan->each_run.items[i]);
    }
    cr_expect_str_eq(draft_finish(&draft), wanted, "%s gives %s", text, draft.text);
    free(draft.text);
    signature_close(signature);
}

static void expect_refusal(const char *text, const char *words)
{
    struct error error;
    cr_assert_null(signature_open(text, &error), "%.200s", text);
    cr_expect(strstr(error.message, words) && strstr(error.message, "; "), "%.200s: %s", text,
              error.message);
}

Test(signature, passes_data_and_size_by_default)
{
    expect_plan("parse", "| v1=data v2=size parse[v1 v2]");
    expect_plan(" app+0x11a0 ( 3,size , data ) ; ", "| v1=size v2=data app+0x11a0[3 v1 v2]");
    expect_plan("begin(); parse", "begin[] | v1=data v2=size parse[v1 v2]");
}

Test(signature, reads_constants_as_c_does)
{
    expect_plan("f(fd, -1, 0x10, 010, NULL, 0xffffffffffffffff)", "| v1=fd f[v1 -1 16 8 0 -1]");
    expect_plan("f(fd, 1.5, -.5f)", "| v1=fd f[v1 real:3ff8000000000000 real:bf000000]");
    expect_plan("f(fd, \"a, (b; \\\"\\x41\\\\\", \"*\")", "| v1=fd f[v1 'a, (b; \"A\\' '*']");
}

Test(signature, does_once_what_needs_no_input)
{
    expect_plan("h = create(); parse(h, string, out(64), &64); destroy(h)",
                "v1=create[] v3=out:64 v4=64 | v2=string parse[v1 v2 v3 &v4] destroy[v1]");
    expect_plan("f(_); g()", "| f[_] g[]");
}

Test(signature, uses_no_result_that_is_zero)
{
    expect_plan("d = read(path); r = root(d); same = r; walk(same); free(d)",
                "| v1=path v2=read[v1] v3=root[v2]?v2 v4=v3 walk[v4]?v4 free[v2]?v2");
    expect_plan("open(&h, file); close(h)", "v1=0 | v2=file open[&v1 v2] close[v1]?v1");
}

Test(signature, passes_an_empty_input_on)
{
    expect_plan("p = data; left = size; next(&p, &left); rest(p, left)",
                "| v1=data v2=v1 v3=size v4=v3 next[&v2 &v4] rest[v2 v4]");
}

Test(signature, tells_a_parameter_list_from_arguments)
{
    expect_plan("a::f(char const*, unsigned long)",
                "| v1=data v2=size a::f(char const*, unsigned long)[v1 v2]");
    expect_plan("f(std::span<char>)", "| v1=data v2=size f(std::span<char>)[v1 v2]");
    expect_plan("a::f(int) const(fd)", "| v1=fd a::f(int) const[v1]");
    expect_plan("a::operator()(fd)", "| v1=fd a::operator()[v1]");
    expect_plan("(anonymous namespace)::f", "| v1=data v2=size (anonymous namespace)::f[v1 v2]");
    expect_refusal("f((char*)data, size)", "'(char*)data' is no argument");
}

Test(signature, names_each_mistake)
{
    static const char *const cases[][2] = {
        {" ; ", "calls nothing"},
        {"f(1)", "no argument takes the input"},
        {"(data)", "no name"},
        {"x =", "no name"},
        {"f(data, sise)", "'sise' is no argument"},
        {"f(data,)", "'' is no argument"},
        {"f(data, &_)", "'_' is no argument"},
        {"f(data, 99999999999999999999)", "is no argument"},
        {"a::f(data", "do not pair up"},
        {"f(data))", "do not pair up"},
        {"f(data, \"a)", "do not pair up"},
        {"f(data, \"\\q\")", "is no string"},
        {"f(data, out(size))", "'size' is no size"},
        {"f(data, out(-1))", "'-1' is no size"},
        {"1x = f(data)", "cannot set '1x'"},
        {"x = 1.5; f(data, x)", "cannot hold 1.5"},
        {"x = _; f(x)", "cannot hold _"},
        {"f(data); g(_)", "first function"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_refusal(cases[i][0], cases[i][1]);
}

// `times` repeats of `middle` are the most that fit.
static void expect_limit(const char *start, const char *middle, size_t times, const char *end,
                         const char *words)
{
    for (size_t count = times; count <= times + 1; count++) {
        struct draft draft;
        fputs(start, draft_open(&draft));
        for (size_t i = 0; i < count; i++)
            fputs(middle, draft.out);
        fputs(end, draft.out);
        struct error error;
        struct signature *signature = signature_open(draft_finish(&draft), &error);
        if (count == times)
            cr_expect_not_null(signature, "%s: %s", middle, error.message);
        else
            expect_refusal(draft.text, words);
        signature_close(signature);
        free(draft.text);
    }
}

Test(signature, has_limits)
{
    expect_limit("f(fd", ", 1", MAX_INTEGERS - 1, ")", "over 16 arguments");
    expect_limit("f(fd", ", 1.0", MAX_REALS, ")", "over 8 with a fraction");
    expect_limit("", "f();", MAX_STEPS - 1, "g(fd)", "over 64 calls");
    expect_limit("", "x = 1;", MAX_VARIABLES - 2, "g(fd)", "over 63 calls and values");
    expect_limit("f(fd, \"", "a", PLAN_TEXT_BYTES - 2, "\")", "over 32 KiB");
}

// The driver trusts this. `defined` has a bit for each variable that an earlier step has set.
static bool steps_are_sound(const struct signature *signature, const struct plan_steps *steps,
                            uint64_t *defined)
{
    bool ok = steps->count <= MAX_STEPS;
    for (const struct plan_step *step = steps->items; step < steps->items + steps->count; step++) {
        size_t count = step->kind < STEP_CALL ? 1 : step->operand_count;
        for (const struct plan_operand *at = step->operands; at < step->operands + count; at++) {
            if (at->kind == OPERAND_VARIABLE || at->kind == OPERAND_POINTER)
                ok &= at->value < MAX_VARIABLES &&
                      (*defined >> at->value & 1 || step->kind == STEP_SET) &&
                      (at->kind == OPERAND_POINTER || *defined >> at->value & 1);
            ok &= at->kind != OPERAND_TEXT || at->value < signature->plan.text_size;
            ok &= at->kind != OPERAND_KEPT || signature->keeps_arguments;
        }
        ok &= !(step->needs & ~*defined) && step->callee < signature->plan.callee_count;
        *defined |= 1UL << step->variable;
    }
    return ok;
}

Test(signature, gives_a_sound_plan_or_a_remedy_for_any_text)
{
    static const char *const pieces[] = {"f(data);",
                                         "x = f(x, fd);",
                                         "y = &x;",
                                         "x = y;",
                                         "g(&x, &y);",
                                         "f(_);",
                                         "h(y, \"a\");",
                                         "x = 1;",
                                         "y = out(8);",
                                         "x = size;",
                                         "f(",
                                         ")",
                                         ",",
                                         ";",
                                         "=",
                                         "&",
                                         "\"",
                                         "\\",
                                         "out(",
                                         "1.5",
                                         "a::b*"};
    uint64_t state = 1;
    unsigned accepted = 0, refused = 0;
    for (int round = 0; round < 3000; round++) {
        struct draft draft;
        FILE *out = draft_open(&draft);
        for (int i = 0; i <= round % 8; i++)
            fputs(pieces[scramble(state++) % (round % 3 ? COUNT_OF(pieces) / 2 : COUNT_OF(pieces))],
                  out);
        struct error error;
        struct signature *signature = signature_open(draft_finish(&draft), &error);
        uint64_t defined = 0;
        bool ok = signature ? steps_are_sound(signature, &signature->plan.once, &defined) &&
                                  steps_are_sound(signature, &signature->plan.each_run, &defined)
                            : strstr(error.message, "; ") != NULL;
        if (!ok)
            cr_assert_fail("%s", draft.text);
        accepted += signature != NULL;
        refused += signature == NULL;
        signature_close(signature);
        free(draft.text);
    }
    cr_expect(accepted > 300 && refused > 300, "%u and %u", accepted, refused);
}
