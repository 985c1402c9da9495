// Each quirk's guest, against its native run and against the oracle, under both resets;
// and under pt-soft, against the translator.
#include <signal.h>

#include "agreement.h"
#include "command.h"

WORKSPACE_SUITE(run);
WORKSPACE_SUITE(edges);
WORKSPACE_SUITE(pt_soft);

// Declares run::NAME. The arguments after the guest's name are fields of a struct trial.
#define NATIVE(name, guest, ...)                                                                   \
    Test(run, name)                                                                                \
    {                                                                                              \
        expect_native_behaviour(&(struct trial){.program = GUEST(#guest), __VA_ARGS__});           \
    }

// Declares pt_soft::NAME as well, for a guest whose edges repeat.
#define STEADY(name, guest, ...)                                                                   \
    NATIVE(name, guest, __VA_ARGS__)                                                               \
    Test(pt_soft, name)                                                                            \
    {                                                                                              \
        expect_soft_pt_edges(&(struct trial){.program = GUEST(#guest), __VA_ARGS__});              \
    }

// Declares edges::NAME as well.
#define EXACT(name, guest, ...)                                                                    \
    STEADY(name, guest, __VA_ARGS__)                                                               \
    Test(edges, name)                                                                              \
    {                                                                                              \
        expect_oracle_edges(&(struct trial){.program = GUEST(#guest), __VA_ARGS__});               \
    }

#define TEXTS       .inputs = {"abcdefg", "\x90\xe1\xff\x08 c", "gfe hhh"}
#define TO_STATUS_3 .inputs = {"abcdefg", "zz", "!exit"}, .status = 3

// clang-format off

// Ways to link. A static libc is part of the executable, and branches on addresses and on the
// environment, so its edges cannot be compared.
EXACT(pie,                 basic_pie,         TO_STATUS_3)
EXACT(fixed_address,       basic_fixed,       TO_STATUS_3)
EXACT(vast_fixed_address,  vast_program,      TEXTS)
EXACT(musl,                basic_musl,        TO_STATUS_3)
EXACT(no_libc,             bare,              TO_STATUS_3)
STEADY(static_glibc,       basic_static,      TO_STATUS_3)
STEADY(static_pie,         basic_static_pie,  TO_STATUS_3)
STEADY(static_musl,        basic_musl_static, TO_STATUS_3)
EXACT(shared_library,      uses_library,      TEXTS)
EXACT(plugin,              uses_plugin,       .inputs = {"once", "reload"})
EXACT(aligned_segments,    uses_aligned_plugin, .inputs = {"once", "reload"})

// Run-times that do much of their own.
NATIVE(go,                 goroutines,        TO_STATUS_3)
STEADY(rust,               unwinds,           TO_STATUS_3)
NATIVE(address_sanitizer,  overflows,         TEXTS)

// What compilers write.
EXACT(switch_table,        switch_table,      TEXTS)
EXACT(function_pointers,   function_pointers, TEXTS)
EXACT(recursion,           recursion,         TEXTS)
EXACT(large_hit_counts,    hot_loop,          .inputs = {"hot", ""})
EXACT(long_jump,           long_jump,         TEXTS)
EXACT(exceptions,          exceptions,        .inputs = {"a", "!"}, .status = 3)

// What people write.
EXACT(live_flags,          live_flags,        TEXTS)
EXACT(red_zone,            red_zone,          TEXTS)
EXACT(counted_branches,    counted_branches,  TEXTS)
EXACT(odd_branches,        odd_branches,      TEXTS)
EXACT(string_operations,   string_operations, TEXTS)
EXACT(rip_relative,        rip_relative,      TEXTS)
EXACT(indirect_operands,   indirect_operands, TEXTS)
EXACT(syscall_registers,   syscall_registers, TEXTS)
EXACT(vector_state,        vector_state,      TEXTS, .by_stdin = true)
EXACT(generated_code,      generated_code,    TEXTS)
NATIVE(rewrites_text,      rewrites_text,     .inputs = {"keep", "patch"})
NATIVE(maps_over_text,     maps_over_text,    .inputs = {"keep", "file", "protect"})
EXACT(prefixes,            prefixes,          TEXTS)
EXACT(replaced_code,       replaces_code,     TEXTS)
EXACT(cpuid,               asks_cpu,          .inputs = {"abc", "b"})
EXACT(undecodable,         undecodable,       .inputs = {"abc", "b"})

// The same in a module that is out of the cache's reach.
EXACT(far_indirect,        far_indirect_operands, TEXTS)
EXACT(far_live_flags,      far_live_flags,        TEXTS)
EXACT(far_odd_branches,    far_odd_branches,      TEXTS)
EXACT(far_prefixes,        far_prefixes,          TEXTS)
EXACT(far_rip_relative,    far_rip_relative,      TEXTS)
EXACT(far_fault_context,   far_fault_context,     TEXTS)

// Signals. Where a timer strikes differs from run to run, and so do the hit counts.
EXACT(fault_jump,          fault_jump,        TEXTS)
EXACT(fault_context,       fault_context,     TEXTS)
EXACT(alternate_stack,     alternate_stack,   TEXTS)
EXACT(signal_masks,        signal_masks,      TEXTS)
EXACT(handler_exits,       handler_exits,     TO_STATUS_3)
NATIVE(timers,             timers,            TEXTS)

// More than one thread or program, where the oracle does not follow.
NATIVE(threads,            threads,           TEXTS)
NATIVE(forks,              forks,             TEXTS)
NATIVE(vforks,             vforks,            TEXTS)
NATIVE(spawns,             spawns,            TEXTS)
NATIVE(delegates,          delegates,         .inputs = {"ta", "ca", "ea", "c!", "e!"})
STEADY(execs,              execs,             TO_STATUS_3)

// What the runtime does in the kernel's place. An input with `f` has the kernel take over midway.
NATIVE(futexes,            futexes,           .inputs = {"a", "f", "f1", "f2"})
NATIVE(thread_pool,        thread_pool,       .inputs = {"a", "f", "f1", "m"})
NATIVE(spins,              spins,             .inputs = {"a", "f", "f4"})
NATIVE(pipes,              pipes,             .inputs = {"a", "f", "f1", "f2", "f3", "f4", "f6"})
NATIVE(polls,              polls,             .inputs = {"a", "f", "f1", "f2"})
NATIVE(clocks,             clocks,            .inputs = {"a", "f", "f1", "f2", "f3", "f4"})
NATIVE(thread_signals,     thread_signals,    .inputs = {"a", "f", "f1", "f2", "f3", "f4"})
NATIVE(scratch_files,      scratch_files,     .inputs = {"a", "f1", "f2", "f3", "f4", "l", "m", "c", "b"})
NATIVE(mappings,           mappings,          .inputs = {"a", "r", "f", "f1", "f2"})

// The process and its surroundings.
EXACT(vdso_time,           vdso_time,         TEXTS)
NATIVE(chance,             chance,            .inputs = {"abc"})
EXACT(own_path,            own_path,          TEXTS)
EXACT(spare_resources,     spare_resources,   .inputs = {"idle", "pipe", "pipe", "idle"})
EXACT(closes_everything,   closes_everything, TO_STATUS_3)

// The input.
EXACT(standard_input,      basic_pie,         TO_STATUS_3, .by_stdin = true)
EXACT(empty_input,         basic_pie,         .inputs = {"longer", ""})
EXACT(reads_file,          reads_input,       TEXTS)
EXACT(reads_stdin,         reads_input,       TEXTS, .by_stdin = true)
NATIVE(maps_input,         maps_input,        .inputs = {"2", "advise", "child", "protect", "unmap", "!"},
                                              .status = KILLED_BY(SIGSEGV))
NATIVE(unmapped_input,     reads_unmapped,    .inputs = {"a", "!"}, .status = KILLED_BY(SIGSEGV))
EXACT(remaps_input,        maps_input,        .inputs = {"unmap and map again", "2", "advise", "x"})
EXACT(statx_and_poll,      asks_about_input,  TEXTS)
EXACT(changes_input,       changes_input,
      .inputs = {"write", "append", "truncate", "move", "delete", "replace", "keep"})

// Leaks between inputs. Each input spoils one thing, so that one which costs a new worker cannot
// hide the rest, and the next input checks everything.
EXACT(leftover_files,      litters,           TEXTS)
EXACT(leftover_memory,     leftover_memory,
      .inputs = {"globals", "kernel", "heap", "brk", "brk", "large", "large", "mmap", "unmap",
                 "protect", "discard", "-"})
EXACT(vast_memory,         vast_memory,       .inputs = {"a", "reserved", "reserved", "-"})
EXACT(leftover_process,    leftover_process,
      .inputs = {"open", "close", "dup2", "replace", "exec flag", "signal", "block", "umask",
                 "umask", "alarm", "alarm", "working directory", "xmm rounding", "-"})
EXACT(leftover_descriptions, leftover_descriptions,
      .inputs = {"flags", "nonblocking", "async", "lock", "close", "ofd", "signal",
                 "lease", "directory", "title", "-"})
NATIVE(record_locks,       leftover_descriptions, .inputs = {"record"})
NATIVE(constructor_files,  inherits_files,    TEXTS)

// Endings.
#define ENDING(name, word, expected) EXACT(name, endings, .inputs = {word}, .status = (expected))
ENDING(exit_status,        "exit 42",  42)
ENDING(highest_status,     "exit 255", 255)
ENDING(null_write,         "null",     KILLED_BY(SIGSEGV))
ENDING(aborts,             "abort",    KILLED_BY(SIGABRT))
ENDING(division,           "divide",   KILLED_BY(SIGFPE))
ENDING(ud2,                "ud2",      KILLED_BY(SIGILL))
ENDING(invalid_opcode,     "invalid",  KILLED_BY(SIGILL))
ENDING(int3,               "int3",     KILLED_BY(SIGTRAP))
ENDING(privileged_opcode,  "hlt",      KILLED_BY(SIGSEGV))
ENDING(wild_call,          "wild",     KILLED_BY(SIGSEGV))
ENDING(call_into_data,     "data",     KILLED_BY(SIGSEGV))
ENDING(smashed_return,     "smash",    KILLED_BY(SIGSEGV))
// How deep the stack gets depends on where it starts, so the edges differ.
STEADY(stack_exhaustion,   endings, .inputs = {"stack"}, .status = KILLED_BY(SIGSEGV))

// clang-format on

Test(edges, inputs_after_a_crash)
{
    expect_oracle_edges(&(struct trial){
        .program = GUEST("endings"),
        .inputs = {"fine", "null", "exit 1", "abort", "wild", "fine"},
    });
}

Test(edges, an_unmapped_input_faults_in_later_runs_too)
{
    expect_oracle_edges(&(struct trial){
        .program = GUEST("reads_unmapped"),
        .inputs = {"a", "b", "!", "a", "b", "!"},
    });
}

Test(edges, avx512)
{
    if (!__builtin_cpu_supports("avx512f"))
        cr_skip_test("this CPU has no AVX-512");
    const struct trial trial = {.program = GUEST("avx512"), TEXTS};
    expect_native_behaviour(&trial);
    expect_oracle_edges(&trial);
}

Test(edges, rewritten_text_is_put_back)
{
    expect_oracle_edges(
        &(struct trial){.program = GUEST("rewrites_text"), .inputs = {"keep", "patch", "keep"}});
}
