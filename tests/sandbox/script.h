// A shell script as the target of a confined process.
#pragma once

#include <criterion/criterion.h>

#include "sandbox/process.h"

struct script {
    struct scratch scratch;
    struct process_options options; // may be changed until script_start
    struct process process;
};

static inline void script_open_in(struct script *script, const char *text, const char *input_file,
                                  struct sandbox_options sandbox)
{
    struct error error;
    char *command[] = {"sh", "-c", (char *)text, NULL};
    *script = (struct script){
        .options = {"/bin/sh", -1, &script->scratch, {-1, -1, -1}, .shared_fd = -1},
    };
    struct scratch_options options = {
        .command = command, .input_file = input_file, .sandbox = sandbox};
    cr_assert(scratch_open(&script->scratch, &options, &error), "%s", error.message);
}

static inline void script_open(struct script *script, const char *text, const char *input_file)
{
    script_open_in(script, text, input_file, (struct sandbox_options){0});
}

static inline void script_close(struct script *script)
{
    process_close(&script->process);
    scratch_close(&script->scratch);
}

static inline void script_start(struct script *script)
{
    struct error error;
    cr_assert(process_open(&script->process, &script->options, &error), "%s", error.message);
}

// Runs the script to its end and closes it. Returns its waitpid status.
static inline int script_finish(struct script *script)
{
    int status = -1;
    script_start(script);
    cr_assert(process_wait(&script->process, -1, &status));
    script_close(script);
    return status;
}

static inline int script_status(const char *text)
{
    struct script script;
    script_open(&script, text, NULL);
    return script_finish(&script);
}
