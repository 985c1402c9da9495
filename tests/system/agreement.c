#include "agreement.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "command.h"

// A way to run the product.
struct mode {
    const char *name;
    const char *options[8];
};

static const struct mode translated[] = {
    {"--reset fork", {"--trace=translate", "--reset=fork"}},
    {"--reset restore", {"--trace=translate", "--reset=restore"}},
};

static const struct mode soft[] = {
    {"libipt", {"--trace=pt-soft", "--decoder=libipt", "--reset=fork"}},
    {"the fast decoder", {"--trace=pt-soft", "--decoder=fast", "--reset=restore"}},
    {"libipt, with interrupts",
     {"--trace=pt-soft", "--decoder=libipt", "--reset=restore", "--soft-interrupts=3"}},
    {"the fast decoder, with interrupts and long TNT",
     {"--trace=pt-soft", "--decoder=fast", "--reset=fork", "--soft-interrupts=20",
      "--soft-long-tnt"}},
};

struct path {
    char text[32];
};

static size_t count_inputs(const struct trial *trial)
{
    size_t count = 0;
    while (count < TRIAL_MAX_INPUTS && trial->inputs[count])
        count++;
    return count;
}

// Saves input `index` as FOLDER/NN. Each reference gets copies, since a guest may change them.
static struct path save_input(const struct trial *trial, size_t index, const char *folder)
{
    struct path path;
    snprintf(path.text, sizeof path.text, "%s/%02zu", folder, index);
    if (trial->inputs_are_paths)
        copy_file(trial->inputs[index], path.text);
    else
        write_text(path.text, trial->inputs[index]);
    return path;
}

static void add_target(struct command *command, const struct trial *trial, const char *input)
{
    command_add(command, trial->program);
    if (trial->option)
        command_add(command, trial->option);
    if (!trial->by_stdin)
        command_add(command, input);
}

static struct result run_natively(const struct trial *trial, size_t index)
{
    struct path input = save_input(trial, index, "native");
    char *directory = format_string("%s.cwd", input.text);
    char *absolute = realpath(input.text, NULL);
    struct command command = {.input = trial->by_stdin ? absolute : NULL, .directory = directory};
    add_target(&command, trial, absolute);
    struct result result = command_run(&command);
    free(absolute);
    free(directory);
    return result;
}

static struct result run_product(const struct trial *trial, const char *verb, const char *input,
                                 const struct mode *mode)
{
    struct command command = {.words = {TRUZZ_PT, verb, "-i", input}};
    for (const char *const *option = mode->options; *option; option++)
        command_add(&command, *option);
    command_add(&command, "--");
    add_target(&command, trial, "@@");
    return command_run(&command);
}

static struct result run_oracle(const struct trial *trial)
{
    struct path paths[TRIAL_MAX_INPUTS];
    struct command command = {.words = {ORACLE}};
    for (size_t i = 0; i < count_inputs(trial); i++) {
        paths[i] = save_input(trial, i, "oracle");
        command_add(&command, paths[i].text);
    }
    command_add(&command, "--");
    add_target(&command, trial, "@@");
    struct result result = command_run(&command);
    cr_assert(result.status == 0 && result.out.size > 0, "no edges: %s", result.err.bytes);
    return result;
}

// Shows the first line that differs.
static void expect_same_output(const struct result *actual, const struct result *expected,
                               const char *input, const char *mode)
{
    const char *got = actual->out.bytes, *wanted = expected->out.bytes;
    size_t line = 0;
    for (size_t i = 0; got[i] && got[i] == wanted[i]; i++)
        if (got[i] == '\n')
            line = i + 1;
    got += line;
    wanted += line;
    cr_expect(same_contents(actual->out, expected->out),
              "%s under %s:\n   got: %.*s\nwanted: %.*s\n%.2000s", input, mode,
              (int)strcspn(got, "\n"), got, (int)strcspn(wanted, "\n"), wanted, actual->err.bytes);
}

static void expect_like(const struct result *reference, const struct trial *trial, const char *verb,
                        const char *input)
{
    for (size_t i = 0; i < COUNT_OF(translated); i++) {
        struct result result = run_product(trial, verb, input, &translated[i]);
        expect_status(&result, reference->status);
        expect_same_output(&result, reference, input, translated[i].name);
        result_close(&result);
    }
}

void expect_native_behaviour(const struct trial *trial)
{
    require_program(trial->program);
    size_t count = count_inputs(trial);
    for (size_t i = 0; i < count; i++) {
        struct result native = run_natively(trial, i);
        expect_status(&native, i + 1 == count ? trial->status : 0);
        cr_expect(native.out.size > 0, "the native run printed nothing to compare");

        struct path input = save_input(trial, i, "inputs");
        expect_like(&native, trial, "run", input.text);
        if (!trial->inputs_are_paths)
            cr_expect(file_holds(input.text, trial->inputs[i]), "the user's input was changed");
        result_close(&native);
    }
}

void expect_oracle_edges(const struct trial *trial)
{
    require_program(trial->program);
    size_t count = count_inputs(trial);
    struct path last;
    for (size_t i = 0; i < count; i++)
        last = save_input(trial, i, "inputs");

    // Every input but the first runs after a reset, so a leak between them changes the sums.
    struct result oracle = run_oracle(trial);
    expect_like(&oracle, trial, "edges", count == 1 ? last.text : "inputs");
    result_close(&oracle);
}

void expect_soft_pt_edges(const struct trial *trial)
{
    require_program(trial->program);
    for (size_t i = 0; i < count_inputs(trial); i++)
        save_input(trial, i, "inputs");
    struct result reference = run_product(trial, "edges", "inputs", &translated[0]);
    cr_assert(reference.status == 0 && reference.out.size > 0, "%s", reference.err.bytes);

    for (size_t i = 0; i < COUNT_OF(soft); i++) {
        struct result result = run_product(trial, "edges", "inputs", &soft[i]);
        expect_status(&result, 0);
        expect_same_output(&result, &reference, "inputs", soft[i].name);
        // Or else libipt's result has hidden the fast decoder's.
        cr_expect(same_contents(result.err, reference.err), "%s", result.err.bytes);
        result_close(&result);
    }
    result_close(&reference);
}
