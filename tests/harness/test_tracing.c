// The commands and back ends that observe a call.
#include <stdlib.h>
#include <string.h>

#include "target/back_ends.h"
#include "target/target.h"
#include "target/trace_check.h"
#include "tests/backends/pt/stepper.h"
#include "tests/harness/system.h"

WORKSPACE_SUITE(tracing);

// `edges` with one more option.
static struct result edges_with(const char *option, const char *function, const char *name)
{
    return TRUZZ("edges", "-i", "in", option, "--function", function, "--", guest(name), "context");
}

static void expect_same_edges(const char *function, const char *name)
{
    struct result wanted = edges_with("--reset=restore", function, name);
    cr_expect_not_null(strstr(wanted.out.bytes, name), "%s", wanted.out.bytes);
    cr_expect_null(strstr(wanted.out.bytes, "driver"), "%s", wanted.out.bytes);
    expect_output(edges_with("--reset=fork", function, name), wanted.out.bytes);
    expect_output(edges_with("--trace=pt-soft", function, name), wanted.out.bytes);
    expect_success(wanted);
}

Test(tracing, every_way_gives_the_same_edges)
{
    write_text("in/a", "ok");
    write_text("in/b", "((x");
    expect_same_edges("LLVMFuzzerTestOneInput", "target.so");
    expect_same_edges("count_nested(_, data, size)", "pie");
    expect_same_edges("show", "static");
}

Test(tracing, a_recording_decodes_to_the_edges)
{
    write_text("in", "Rabc");
    struct result edges = TRUZZ("edges", "-i", "in", "--", guest("target.so"));
    expect_success(TRUZZ("record", "-i", "in", "-o", "trace", "--", guest("target.so")));
    expect_output(TRUZZ("decode", "trace"), edges.out.bytes);
    expect_output_with(edges, "target.so+0x");
}

Test(tracing, bytes_shows_the_byte_that_is_checked)
{
    write_text("in", "(abc");
    struct result result =
        TRUZZ("bytes", "-i", "in", "--function", "count_nested(out(16), data, size)", "--",
              guest("libfunctions.so"));
    cr_expect_null(strstr(result.out.bytes, "0 0.0000"), "%s", result.out.bytes);
    expect_output_with(result, "\n3 0.0000 ");
}

static void drop_note(void *context, const char *line)
{
    (void)context, (void)line;
}

// The packets are those of a stand-in that single-steps the worker, not a CPU's.
static void expect_pt_agrees(const char *function, const char *name)
{
    enum {
        PATIENCE_MS = 120000
    };
    const struct log log = {drop_note, NULL};
    const struct input inputs[] = {{(const uint8_t *)"ok", 2}, {(const uint8_t *)"R(", 2}};
    struct stepper stepper;
    stepper_open(&stepper, 2);
    char *command[] = {(char *)guest(name), "context", NULL};
    struct target_config plain = {command, .function = function, .start = inputs[0]},
                         hardware = plain;
    hardware.trace = &pt_back_end;
    hardware.pt_source = stepper_source(&stepper);

    struct target translated, native;
    struct agreement agreement;
    struct error error;
    cr_assert(target_open(&translated, &plain, &log, &error) &&
                  target_open(&native, &hardware, &log, &error) &&
                  trace_check((struct edge_source){translated.executor, &translated.edges},
                              (struct edge_source){native.executor, &native.edges},
                              (struct request){.timeout_ms = PATIENCE_MS}, inputs, 2, &agreement,
                              &error),
              "%s: %s", name, error.message);
    cr_expect(agreement.inputs == 2 && stepper.workers > 0);
    target_close(&native);
    target_close(&translated);
    stepper_close(&stepper);
}

Test(tracing, pt_agrees_with_the_translator_on_a_library)
{
    expect_pt_agrees(NULL, "target.so");
}

Test(tracing, pt_agrees_with_the_translator_on_a_program)
{
    expect_pt_agrees("count_nested(_, data, size)", "pie");
    expect_pt_agrees("create(string)", "static");
}
