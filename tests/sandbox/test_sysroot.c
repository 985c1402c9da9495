// --sysroot, on an image whose program cannot start outside it.
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "archive/support.h"
#include "base/memory.h"
#include "target/target.h"

#define GLIBC       "/lib/x86_64-linux-gnu/"
#define MUSL_LOADER "/lib/ld-musl-x86_64.so.1"
#define IN_IMAGE    "run", "-i", "seed", "--sysroot", "image"

static void link_to(const char *destination, const char *link)
{
    cr_assert_eq(symlink(destination, link), 0);
}

static void unpack_image(void)
{
    replay_workspace_open();
    write_text("seed", "seed");
    write_text("crash", "!!!");
    write_text("image/etc/image.conf", "!");
    write_text("image/tmp/kept", "kept");
    copy_file(GUEST("image_program"), "image/opt/program");
    copy_file(IMAGE_LIBRARY, "image/usr/lib/libimage_library.so");
    copy_file(GLIBC "libc.so.6", "image/usr/lib/libc.so.6");
    copy_file(GLIBC "libdl.so.2", "image/usr/lib/libdl.so.2");
    copy_file(GLIBC "ld-linux-x86-64.so.2", "image/lib64/ld-linux-x86-64.so.2");
    copy_file("/bin/sh", "image/sbin/image-sh");
    link_to("/usr/lib", "image/lib");
    link_to("/lib64/ld-linux-x86-64.so.2", "image/usr/lib/ld-image.so");
    link_to("/opt/program", "image/sbin/tool");
}

TestSuite(sysroot, .init = unpack_image, .fini = workspace_close);

Test(sysroot, the_target_is_named_in_any_way)
{
    write_text("image/sbin/wrapper", "#!/sbin/image-sh\nexec /sbin/tool \"$@\"\n");
    copy_file(GUEST("image_program"), "outsider");
    link_to("image", "alias");
    char *here = getcwd(NULL, 0), *whole = format_string("%s/alias/sbin/tool", here);
    const char *names[] = {"/sbin/tool", "image/sbin/tool", whole, "tool", "wrapper", "./outsider"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        expect_result(TRUZZ(IN_IMAGE, names[i], "/etc/image.conf"), 0, "[!]");
    free(whole);
    free(here);
}

Test(sysroot, of_our_files_only_those_that_are_named_and_that_the_image_lacks_show)
{
    write_text("image/etc/passwd", "image's");
    write_text("folder/file", "relative");
    write_text("named", "absolute");
    char *named = realpath("named", NULL);
    expect_result(
        TRUZZ(IN_IMAGE, "tool", "/etc/passwd", "/tmp/kept", "folder/file", named, "@@", "../.."), 0,
        "[image's][kept][relative][absolute][seed+][none]");
    expect_result(TRUZZ(IN_IMAGE, "image-sh", "-c", "echo /etc/* /dev/nul[l] /proc/sel[f]"), 0,
                  "/etc/image.conf /etc/passwd /dev/null /proc/self\n");
    free(named);
}

Test(sysroot, is_read_only_but_for_what_is_allowed)
{
    expect_result(TRUZZ(IN_IMAGE, "--allow-write", "image/tmp", "-f", "image/etc/fixed", "tool",
                        "/", "/etc", "/tmp/kept", "/etc/fixed"),
                  0, "[none][none][kept+][seed+]");
}

Test(sysroot, is_stored_for_later_commands)
{
    expect_ending(TRUZZ("-i", "seed", "-o", "out", "-s", "1", "-E", "100000", "--stop-on-crash",
                        "--sysroot", "image", "tool"),
                  3, "traced: program, libimage_library.so");
    expect_result(RUN("/bin/cat", "out/default/crashes/README.txt"), 0, "--sysroot image -- tool");
    write_text("elsewhere/keep", "");
    expect_result(WITH("-C", "elsewhere", TRUZZ_PT, "triage", "../out", "--", "tool"), 0,
                  "abort at libimage_library.so+");
    expect_one_bug(TRUZZ("triage", "out"), KILLED_BY(SIGABRT));
    expect_result(TRUZZ("report", "out", "-o", "-"), 0, "image_parse");
}

// The fuzzer is copied, since the build directory may be closed to other users.
Test(sysroot, needs_no_privileges)
{
    copy_file(TRUZZ_PT, "truzz-pt");
    expect_success(command_run(&(struct command){
        .words = {"./truzz-pt", "tmin", "-i", "crash", "-o", "small", "--sysroot", "image", "tool"},
        .unprivileged = true}));
    cr_expect(file_holds("small", "!"));
    expect_result(command_run(&(struct command){
                      .words = {"./truzz-pt", IN_IMAGE, "tool", "/etc/image.conf", "@@"},
                      .unprivileged = true}),
                  0, "[!][seed+]");
}

static void expect_call_to_abort(const char *target)
{
    expect_ending(
        TRUZZ("run", "-i", "crash", "--sysroot", "image", "--function", "image_parse", target),
        KILLED_BY(SIGABRT), "");
}

Test(sysroot, functions_can_be_called)
{
    expect_call_to_abort("tool");
    expect_call_to_abort("/lib/libimage_library.so");
}

Test(sysroot, may_have_musl)
{
    require_program(MUSL_PROGRAM);
    expect_success(
        RUN("/bin/rm", "-r", "image/lib64", "image/usr/lib/libc.so.6", "image/usr/lib/libdl.so.2"));
    copy_file(MUSL_LOADER, "image/usr" MUSL_LOADER);
    copy_file(MUSL_PROGRAM, "image/opt/program");
    expect_result(TRUZZ(IN_IMAGE, "tool", "/etc/image.conf"), 0, "[!]");
    expect_result(TRUZZ("triage", "crash", "--no-minimise", "--sysroot", "image", "--", "tool"), 0,
                  "image_parse");
    expect_call_to_abort("tool");
    expect_ending(TRUZZ(IN_IMAGE, "--function", "image_parse", "/lib/libimage_library.so"), 1,
                  "name a program that uses the library");
}

Test(sysroot, is_suggested_for_a_missing_loader_or_library)
{
    expect_ending(TRUZZ("run", "-i", "seed", "image/opt/program"), 1, "with --sysroot");
    expect_ending(TRUZZ("run", "-i", "seed", "/lib64/ld-linux-x86-64.so.2", "image/opt/program"), 1,
                  "with --sysroot");
}

Test(sysroot, mistakes_are_refused)
{
    expect_ending(TRUZZ("run", "-i", "seed", "--sysroot", "absent", "tool"), 1,
                  "cannot read absent");
    expect_ending(TRUZZ("run", "-i", "seed", "--sysroot", "seed", "tool"), 1, "unpack the image");
    expect_ending(TRUZZ(IN_IMAGE, "/bin/true"), 1, "cannot find /bin/true in /");
    expect_ending(TRUZZ(IN_IMAGE, "true"), 1, "true is not on PATH in /");
    expect_ending(TRUZZ(IN_IMAGE, "--no-sandbox", "tool"), 1, "drop --no-sandbox");
    cr_assert_eq(unlink("image/usr/lib/ld-image.so"), 0);
    expect_ending(TRUZZ(IN_IMAGE, "tool"), 1, "/lib/ld-image.so, which is missing in /");
}

Test(sysroot, needs_namespaces)
{
    struct target_config config = {.command = (char *[]){"tool", NULL},
                                   .sysroot = "image",
                                   .sandbox.without = MEANS_NAMESPACES};
    struct target target;
    struct error error;
    cr_assert_not(target_open(&target, &config, &(struct log){0}, &error));
    cr_expect(strstr(error.message, "allow user namespaces"), "%s", error.message);
}

Test(sysroot, our_own_root_is_none)
{
    expect_success(TRUZZ("run", "-i", "seed", "--sysroot", "/", "--no-sandbox", "true"));
}
