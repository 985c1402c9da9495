#include "runtime/cpu.h"

#include <asm/prctl.h>
#include <cpuid.h>

#include "runtime/fuzzer.h"
#include "runtime/guest.h"
#include "runtime/syscalls.h"

enum {
    // ARCH_SHSTK_ENABLE to ARCH_SHSTK_STATUS, from Linux 6.6.
    FIRST_SHADOW_STACK_OPTION = 0x5001,
    LAST_SHADOW_STACK_OPTION = 0x5005,
};

static struct cpuid_answer answer_to(struct cpu_answers *known, struct cpuid_question question)
{
    const struct cpu_entry *end =
        known->entries + smaller(known->claimed, COUNT_OF(known->entries));
    for (const struct cpu_entry *entry = known->entries; entry < end; entry++)
        if (entry->ready && entry->question.leaf == question.leaf &&
            entry->question.subleaf == question.subleaf)
            return entry->answer;

    struct cpuid_answer real;
    __cpuid_count(question.leaf, question.subleaf, real.eax, real.ebx, real.ecx, real.edx);
    struct cpuid_answer answer = features_mask(question, real);
    uint32_t index = known->claimed++;
    if (index < COUNT_OF(known->entries)) {
        known->entries[index].question = question;
        known->entries[index].answer = answer;
        known->entries[index].ready = true;
    }
    return answer;
}

void cpu_identify(struct thread *thread)
{
    struct registers *regs = &thread->regs;
    struct cpuid_answer answer = answer_to(
        &thread->guest->cpu_answers, features_question((uint32_t)regs->rax, (uint32_t)regs->rcx));
    regs->rax = answer.eax;
    regs->rbx = answer.ebx;
    regs->rcx = answer.ecx;
    regs->rdx = answer.edx;
}

long cpu_arch_prctl(struct thread *thread, struct syscall *call)
{
    int option = (int)call->arg[0];
    if (option == ARCH_SET_GS)
        give_up("let the target have the GS register, which translated code needs", 0);
    if (option == ARCH_GET_GS)
        return copy_out(call->arg[1], &(uint64_t){0}, sizeof(uint64_t));
    // Translated calls and returns do not pair up. This is what a kernel without shadow stacks
    // says.
    if (option >= FIRST_SHADOW_STACK_OPTION && option <= LAST_SHADOW_STACK_OPTION)
        return -EINVAL;
    // The fault would be ours. This is what a CPU says whose cpuid cannot be made to fault.
    if (option == ARCH_SET_CPUID)
        return -ENODEV;
    return option == ARCH_SET_FS || option == ARCH_GET_FS ? forward(call)
                                                          : syscalls_forward_lasting(thread, call);
}
