// What cannot be fuzzed gets a message that names the cause and the remedy.
#include <elf.h>
#include <stdlib.h>

#include "command.h"

WORKSPACE_SUITE(refusal);

static void expect_failure(struct result result, int status, const char *cause, const char *remedy)
{
    expect_status(&result, status);
    expect_message(&result, cause);
    expect_message(&result, remedy);
    cr_expect_eq(result.out.size, 0, "a failure is no result: %s", result.out.bytes);
    result_close(&result);
}

static void expect_no_campaign(const char *target, const char *cause, const char *remedy)
{
    write_text("seed", "abc");
    expect_failure(TRUZZ("-i", "seed", "-o", "out", "-E", "1000", "--", target), 1, cause, remedy);

    // The failure leaves nothing in the way of the corrected command.
    expect_success(TRUZZ("-i", "seed", "-o", "out", "-E", "100", "--", GUEST("basic_pie")));
}

static void expect_no_start(const char *target, const char *cause, const char *remedy)
{
    expect_no_campaign(target, cause, remedy);
    expect_failure(TRUZZ("edges", "-i", "seed", "--", target), 1, cause, remedy);
}

Test(refusal, missing_file)
{
    expect_no_start("./absent", "./absent", "path");
}

Test(refusal, not_on_the_path)
{
    expect_no_start("truzz-absent-program", "truzz-absent-program is not on PATH", "install");
}

Test(refusal, script)
{
    write_text("wrapper", "#!/bin/sh\ncat\n");
    expect_no_start("./wrapper", "is a script", "interpreter");
}

Test(refusal, elf_of_32_bits)
{
    Elf32_Ehdr header = {
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS32, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_EXEC,
        .e_machine = EM_386,
        .e_version = EV_CURRENT,
        .e_ehsize = sizeof header,
    };
    write_bytes("narrow", &header, sizeof header);
    expect_no_start("./narrow", "32-bit", "x86-64");
}

Test(refusal, foreign_elf)
{
    struct contents program = read_contents(GUEST("basic_pie"));
    ((Elf64_Ehdr *)program.bytes)->e_machine = EM_AARCH64;
    write_bytes("foreign", program.bytes, program.size);
    free(program.bytes);
    expect_no_start("./foreign", "is built for", "x86-64");
}

Test(refusal, missing_library)
{
    copy_file(GUEST("uses_library"), "lonely");
    expect_no_start("./lonely", "libshared.so.1", "LD_LIBRARY_PATH");
}

Test(refusal, target_that_never_reads)
{
    expect_no_campaign(GUEST("ignores_input"), "never read", "@@");
}

Test(refusal, server_that_never_reads)
{
    expect_no_campaign(GUEST("waits_on_socket"), "never took a message", "--port");
}

Test(refusal, hang_under_run)
{
    write_text("spin", "spin");
    struct result result = TRUZZ("run", "-t", "100", "-i", "spin", "--", GUEST("endings"));
    expect_status(&result, 1);
    expect_message(&result, "hangs");
    result_close(&result);
}

Test(refusal, usage)
{
    expect_failure(TRUZZ("--no-such-option", "--", GUEST("basic_pie")), 2, "--no-such-option",
                   "--help");
    expect_failure(TRUZZ("--reset", "never", "--", GUEST("basic_pie")), 2, "--reset", "fork");
    expect_failure(TRUZZ("edges", "--", GUEST("basic_pie")), 2, "-i", "--help");
}

Test(refusal, edges_says_why_it_has_none)
{
    write_text("input", "abc");
    struct result result = TRUZZ("edges", "--module", "typo", "-i", "input", GUEST("basic_pie"));
    cr_expect_eq(result.out.size, 0);
    expect_message(&result, "check --module");
    result_close(&result);
}

Test(refusal, the_fixed_input_file_must_not_be_an_input)
{
    write_text("input", "abc");
    expect_failure(TRUZZ("run", "-i", "input", "-f", "./input", "--", GUEST("basic_pie")), 1,
                   "-f would overwrite the input", "a copy");
    cr_expect(file_holds("input", "abc"));
}
