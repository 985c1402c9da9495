// Answers the guest's questions about the CPU, with what features.h lets it see.
#pragma once

#include "runtime/features.h"
#include "runtime/thread.h"

// Shared by all workers and their threads: in a virtual machine, each cpuid traps. An entry is
// written once, by whoever has claimed it.
struct cpu_answers {
    _Atomic uint32_t claimed;
    struct cpu_entry {
        _Atomic bool ready; // released after the rest
        struct cpuid_question question;
        struct cpuid_answer answer;
    } entries[128]; // about twice the questions that a CPU has answers for
};

// In place of cpuid.
void cpu_identify(struct thread *thread);
long cpu_arch_prctl(struct thread *thread, struct syscall *call);
