#include <criterion/criterion.h>
#include <elf.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "model/program.h"
#include "playground.h"

TestSuite(program, .init = playground_enter, .fini = playground_leave);

static void expect_found(const char *name, const char *path, bool dynamic)
{
    struct program program;
    struct error error;
    cr_assert(program_open(&program, (char *[]){(char *)name, NULL}, NULL, &error), "%s",
              error.message);
    char *real = realpath(path, NULL), *loader = realpath("/lib64/ld-linux-x86-64.so.2", NULL);
    cr_expect_str_eq(program.path, real);
    cr_expect_str_eq(program.interpreter ? program.interpreter : "none", dynamic ? loader : "none");
    free(loader);
    free(real);
    program_close(&program);
}

static void expect_refusal(const char *name, const char *cause)
{
    struct program program;
    struct error error;
    cr_assert_not(program_open(&program, (char *[]){(char *)name, NULL}, NULL, &error),
                  "%s was accepted", name);
    expect_mention(error.message, cause);
    expect_mention(error.message, "; ");
}

// Makes ./patched: a program with one byte changed.
static void patch(size_t offset, uint8_t byte)
{
    shell("cp '%s/sample_pie' patched", SAMPLES);
    int fd = open("patched", O_WRONLY);
    cr_assert_eq(pwrite(fd, &byte, 1, (off_t)offset), 1);
    close(fd);
}

Test(program, takes_every_kind_of_program)
{
    expect_found(SAMPLES "/sample_pie", SAMPLES "/sample_pie", true);
    expect_found(SAMPLES "/sample_no-pie", SAMPLES "/sample_no-pie", true);
    expect_found(SAMPLES "/sample_static", SAMPLES "/sample_static", false);
    expect_found(SAMPLES "/sample_static-pie", SAMPLES "/sample_static-pie", false);
}

Test(program, searches_path_as_a_shell_does)
{
    shell("mkdir -p a/prog b c; touch b/prog; cp /bin/true real; ln -s ../real c/prog");
    setenv("PATH", "/nowhere:a:b:c", 1);
    expect_found("prog", "real", true);
    expect_refusal("real", "write ./real");
    setenv("PATH", "/nowhere:", 1);
    expect_found("real", "real", true);
}

Test(program, names_what_is_missing)
{
    expect_refusal("no-such-program", "not on PATH");
    expect_refusal("", "not on PATH");
    expect_refusal("./absent", "No such file");
    shell("sed s/ld-linux-x86-64/ld-other-x86-64/ /bin/true > orphan; chmod +x orphan");
    expect_refusal("./orphan", "needs the loader /lib64/ld-other-x86-64.so.2");
}

Test(program, names_what_is_not_a_program)
{
    put_file("script", "\xef\xbb\xbf#!/bin/sh\r\nexit\r\n");
    put_file("empty", "");
    shell("mkfifo pipe; head -c 2000 /bin/true > cut; cp /bin/true plain; chmod 644 plain");
    expect_refusal("./script", "is a script (#!/bin/sh)");
    expect_refusal("./empty", "not an ELF file");
    expect_refusal("/tmp", "directory");
    expect_refusal("./pipe", "special file");
    expect_refusal("./cut", "damaged");
    expect_refusal("./plain", "chmod +x");
}

Test(program, knows_a_library)
{
    struct program program;
    struct error error;
    cr_assert(program_open(&program, (char *[]){SAMPLES "/libsample.so", NULL}, NULL, &error), "%s",
              error.message);
    cr_expect(program.is_library && !program.fuzz_target.test_one_input);
    program_close(&program);
}

Test(program, names_other_kinds_of_elf)
{
    static const struct {
        size_t offset;
        uint8_t byte;
        const char *cause;
    } cases[] = {
        {EI_CLASS, ELFCLASS32, "32-bit"},
        {offsetof(Elf64_Ehdr, e_machine), EM_AARCH64, "AArch64"},
        {offsetof(Elf64_Ehdr, e_type), ET_REL, "object file"},
        {offsetof(Elf64_Ehdr, e_type), ET_CORE, "core dump"},
        {offsetof(Elf64_Ehdr, e_entry) + 3, 1, "entry point"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        patch(cases[i].offset, cases[i].byte);
        expect_refusal("./patched", cases[i].cause);
    }
}
