// --function in place of main.
#include <signal.h>

#include "tests/harness/system.h"

static void set_up(void)
{
    workspace_open();
    write_text("in", "abc");
    write_text("seeds/seed", "abc");
}

TestSuite(calls, .init = set_up, .fini = workspace_close);

#define LIBRARY guest("libfunctions.so")

Test(calls, pass_the_input_in_every_form)
{
    const char *call = "show_forms(string, path, fd, file)";
    expect_output(CALL(call, LIBRARY), "abc abc abc abc\n");
    expect_output(CALL(call, guest("static")), "abc abc abc abc\n");
    write_text("in", "");
    expect_output(CALL("show", LIBRARY), "constructed: \n");
}

Test(calls, pass_arguments_in_registers_and_on_the_stack)
{
    expect_output(
        CALL("show_many(-1, 2.5, 0x100000000, \"a\\tb\", .25f, NULL, size, 8, string, 10)",
             LIBRARY),
        "-1 2.50 4294967296 a\tb 0.25 1 3 8 abc 10\n");
}

Test(calls, pass_buffers_and_pointers)
{
    expect_output(
        CALL("to = out(8); room = 8; copy(to, &room, data, size); show(to, room)", LIBRARY),
        "room for 8\nconstructed: abc\n");
    expect_ending(TRUZZ("run", "-i", "in", "--heap-check", "all", "--function",
                        "copy(out(2), &2, data, size)", "--", LIBRARY),
                  KILLED_BY(SIGABRT), "a block of 2 bytes");
}

Test(calls, pass_a_result_on_unless_it_is_null)
{
    const char *by_result = "h = create(string); show(h, 1); destroy(h)";
    const char *by_pointer = "create_into(&h, string); destroy(h)";
    expect_output(CALL(by_result, LIBRARY), "constructed: a\ndestroyed a\n");
    expect_output(CALL(by_pointer, LIBRARY), "destroyed a\n");
    write_text("in", "0");
    expect_output(CALL(by_result, LIBRARY), "");
    expect_output(CALL(by_pointer, LIBRARY), "");
}

Test(calls, give_every_run_what_was_made_once)
{
    expect_success(FUZZ("2000", "--heap-check", "all", "--function",
                        "h = create(\"x\"); show(data, size); destroy(h)", "--", LIBRARY));
    cr_expect_eq(campaign_statistic("total_crashes") + campaign_statistic("saved_crashes"), 0);
}

Test(calls, reach_the_libraries_of_a_program)
{
    expect_output(CALL("show", guest("uses_functions")), "constructed: abc\n");
    expect_output(CALL("indirect", guest("uses_functions")), "chosen: abc\n");
    expect_output(CALL("indirect", guest("static")), "chosen: abc\n");
    expect_output(CALL("to = out(4); memcpy(to, data, 2); puts(to)", guest("pie")), "ab\n");
}

static void expect_call_by_address(const char *name)
{
    strip_guest(name);
    expect_output(CALL(stripped_call(name, "show", ""), "./stripped"), "constructed: abc\n");
}

Test(calls, go_by_address_after_the_constructors)
{
    expect_call_by_address("libfunctions.so");
    expect_call_by_address("pie");
    expect_call_by_address("fixed");
    expect_call_by_address("static");
    expect_call_by_address("static_pie");
}

Test(calls, go_by_address_with_musl)
{
    expect_call_by_address("musl");
    expect_call_by_address("musl_static");
}

Test(calls, take_any_path)
{
    copy_file(LIBRARY, "a b:c/lib d:e.so");
    copy_file(guest("pie"), "a b:c/d e:f");
    expect_output(CALL("show", "a b:c/lib d:e.so"), "constructed: abc\n");
    expect_output(CALL("show", "a b:c/d e:f"), "constructed: abc\n");
    copy_file(LIBRARY, "here.so");
    expect_output(CALL("show", "here.so"), "constructed: abc\n");
}

Test(calls, find_a_read_past_the_input)
{
    expect_success(FUZZ("50", "--function", "read_past", "--", guest("static")));
    cr_expect_eq(count_files("out/default/crashes/id:*,heap:overflow,*"), 1);

    // With no malloc to be seen, a page that cannot be read follows the input.
    strip_guest("static");
    const char *call = stripped_call("static", "read_past", "");
    expect_ending(CALL(call, "./stripped"), KILLED_BY(SIGSEGV), "");
    expect_output_with(
        TRUZZ("triage", "in", "--no-minimise", "--function", call, "--", "./stripped"),
        "invalid access (read)");
}

Test(calls, use_a_cxx_object)
{
    expect_output(
        CALL("r = out(16); codec::Reader::Reader(r, 7); codec::Reader::feed(r, data, size);"
             "codec::Reader::~Reader(r)",
             guest("classes.so")),
        "level 7: abc\nclosed 7\n");
    expect_output(CALL("codec::parse(unsigned char const*, unsigned long)", guest("classes.so")),
                  "two: abc\n");
    expect_output(CALL("codec::parse(char const*)(string)", guest("classes.so")), "one: abc\n");
}

Test(calls, take_an_exception_for_an_error_unless_libfuzzer_would_not)
{
    write_text("in", "T");
    expect_ending(CALL("codec::refuse", guest("classes.so")), 1, "");
    expect_ending(TRUZZ("run", "-i", "in", "--", guest("classes.so")), KILLED_BY(SIGABRT),
                  "what():  refused");
}

Test(calls, stay_the_same_when_a_campaign_resumes)
{
    expect_success(FUZZ("50", "--function", "show", "--", guest("pie")));
    const char *refusal = "holds a campaign with --function show; give the same again";
    expect_ending(TRUZZ("-i", "-", "-o", "out", "-E", "50", "--", guest("pie")), 1, refusal);
    expect_ending(FUZZ("50", "--function", "indirect", "--", guest("pie")), 1, refusal);
    expect_ending(FUZZ("50", "--function", "show", "--", guest("pie")), 0, "resuming");
    expect_ending(
        TRUZZ("-i", "-", "-o", "out", "-E", "50", "--function", "indirect", "--", guest("pie")), 0,
        "the target has changed");
    cr_expect(file_holds("out/default/function", "indirect\n"));
}

Test(calls, into_an_untraced_module_get_a_note)
{
    expect_ending(FUZZ("10", "--function", "atoi(string)", "--", LIBRARY), 0,
                  "name that with --module");
}

Test(calls, get_an_output_folder_each)
{
    expect_success(TRUZZ("-i", "in", "-E", "50", "--function", "show", "--", LIBRARY));
    expect_ending(TRUZZ("-i", "in", "-E", "50", "--function", "indirect", "--", LIBRARY), 0,
                  "goes to truzz-out-2");
    expect_ending(TRUZZ("-i", "in", "-E", "50", "--function", "indirect", "--", LIBRARY), 0,
                  "resuming the campaign in truzz-out-2");
}
