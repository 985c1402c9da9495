// The program to be fuzzed: found, and checked before anything is started.
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "model/afl_build.h"
#include "model/startup.h"

struct program {
    char *path;        // absolute, links resolved
    char **command;    // as typed, or with a wrapper script's interpreter in front
    char *interpreter; // its dynamic loader, named as `path` is; NULL for a static program
    char *root;        // that of --sysroot, as in model/sysroot.h
    struct afl_build afl;
    bool is_library;
    bool has_libfuzzer;
    struct fuzz_target fuzz_target; // if it has no main, or only a fuzzer's

    // A harness changes these.
    const char *executable; // the file that is started: `path`
    enum {
        CALLS_MAIN,
        CALLS_FUNCTION,
        CALLS_FUNCTION_WITH_PATH
    } calls;
};

// Finds command[0] as a shell would and refuses, with the cause and the remedy, whatever is not an
// x86-64 Linux library, or an executable that can start: a missing file or loader, a script, a
// 32-bit or foreign ELF, or an object file. A script that execs another program is a wrapper, and
// is run by its interpreter. `sysroot` is the folder as typed, or NULL.
bool program_open(struct program *program, char *const *command, const char *sysroot,
                  struct error *error);
void program_close(struct program *program);
