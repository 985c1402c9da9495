// How the user wants a target run.
#pragma once

#include <signal.h>
#include <string.h>

#include "abi/limits.h"
#include "base/input.h"
#include "exec/exit_set.h"
#include "model/modules.h"
#include "pt/capture/perf_calls.h"
#include "pt/decoder.h"
#include "sandbox/sandbox.h"
#include "sandbox/scratch_environment.h"

#define INPUT_VARIABLE_PREFIX "env:"

// What real CPUs do now and then. A zeroed struct asks for none of it.
struct soft_quirks {
    uint32_t interrupt_period; // an interrupt follows one traced transfer in this many
    uint32_t overflow_period;  // likewise, a loss of packets
    bool long_tnt;
    uint64_t seed;
};

// Where Intel PT comes from. A zeroed struct is this machine; a test puts another in its place.
struct pt_source {
    const char *sys_root, *proc_root;
    const struct perf_calls *calls;
    size_t buffer_size; // bytes; 0 for the default
};

enum reset_mode {
    RESET_AUTO, // forks until the executor has compared the two
    RESET_RESTORE,
    RESET_FORK,
};

struct target_config {
    char *const *command;         // TARGET ARGS as typed, with @@ in place; NULL-terminated
    const char *sysroot;          // --sysroot, as typed; or NULL
    const char *function;         // --function; or NULL
    const char *start_input;      // --start-input; or NULL
    struct input start;           // its bytes, or those that workload_start has chosen
    const struct back_end *trace; // NULL is --trace auto
    enum decoder_kind decoder;
    struct soft_quirks quirks;  // for --trace pt-soft
    struct pt_source pt_source; // for --trace pt
    enum reset_mode reset;
    struct module_filter modules;
    const char *const *allocators; // --allocator: NULL-terminated; or NULL
    struct sandbox_options sandbox;
    struct environment_options environment;
    struct exit_set crash_exits; // --crash-exit
    const char *port;  // --port: NUMBER, tcp:NUMBER, udp:NUMBER or a Unix socket's path; or NULL
    uint32_t schedule; // --schedule; or 0
    uint64_t memory_limit_mb; // -m; 0 is no limit
    const char *extension;    // without the dot; or NULL
    bool extension_is_fixed;  // otherwise it is only the first; see target/contexts.h
    const char *sidecars;     // --sidecars; or NULL
    const char *input_file;   // -f; or NULL
    const char *input_place;  // --input: "argv" or "env:NAME"; or NULL
    const char *input_alias;  // what @@ becomes, so that the target's messages name the user's file
    bool hides_alias;         // the target gets our copy after all, which has `extension`
    bool show_output;         // the target's stdout and stderr are ours, not /dev/null
    bool fixed_clocks;        // translated runs start at a fixed moment, rather than at the present
    // As a campaign does: late libraries are loaded ahead of the snapshot, which hides their
    // start-up edges, and the runtime favours speed (see struct setup).
    bool favours_speed;
    bool watches_cases;    // of switches, under --trace translate
    bool keep_packets;     // for `record`: only a back end that makes packets will do
    bool trusts_afl_build; // --trace afl is tried even on a file that shows no sign of afl-cc
    const uint64_t *scratch_seed;      // as in struct scratch_options
    const volatile sig_atomic_t *stop; // ends a wait for the start; or NULL
    bool pin;                          // bind this process and the target to one free core
};

// The NAME of --input env:NAME, or NULL.
static inline const char *config_input_variable(const struct target_config *config)
{
    const char *place = config->input_place;
    size_t length = strlen(INPUT_VARIABLE_PREFIX);
    return place && strncmp(place, INPUT_VARIABLE_PREFIX, length) == 0 ? place + length : NULL;
}

// The bytes of the largest input that the target can be given.
static inline uint32_t config_input_limit(const struct target_config *config)
{
    return config->input_place ? ARGUMENT_MAX_SIZE : INPUT_MAX_SIZE;
}
