// The harness that we make for a target: the driver's file, with a plan of the calls to make.
#pragma once

#include "harness/signature.h"
#include "model/modules.h"
#include "model/program.h"

struct harness {
    struct signature *signature;
    const struct program *program;
    enum {
        DRIVER_AS_PRELOAD,
        DRIVER_AS_HOST,
        DRIVER_AS_LOADER,
    } form;
    struct module_list own_module; // the program alone
    int fd;                        // the driver's file; or -1
    char path[32];                 // of that, for us
    struct module driver;
};

// Reads the calls, and tells the program how it is to be started. Gives NULL on failure.
struct harness *harness_open(struct program *program, const char *function, struct error *error);
// Takes NULL too.
void harness_close(struct harness *harness);

// What to add to the target's LD_PRELOAD, or NULL.
const char *harness_preload(const struct harness *harness);

// Finds the functions in these modules, of which the program is the first.
bool harness_resolve(struct harness *harness, const struct module_list *modules,
                     struct error *error);

struct harness_options {
    bool only_loads; // the driver calls nothing, which needs no harness_resolve
    bool flushes;
    const char *start_path; // as the target sees it, if it keeps arguments
    bool starts_on_stdin;
};

// Makes `fd` and `driver` anew.
bool harness_write(struct harness *harness, struct harness_options options, struct error *error);
