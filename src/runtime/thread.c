#include "runtime/thread.h"

#include <asm/prctl.h>
#include <dlfcn.h>

#include "runtime/client.h"
#include "runtime/cpu.h"
#include "runtime/driver_requests.h"
#include "runtime/fuzzer.h"
#include "runtime/guest.h"
#include "runtime/input.h"
#include "runtime/maps.h"
#include "runtime/syscalls.h"

void thread_adopt(struct thread *thread)
{
    thread->enter = enter_runtime;
    thread->self = thread;
    thread->stack_top = thread->stack + sizeof thread->stack;
    stack_t stack = {.ss_sp = thread->signal_stack, .ss_size = sizeof thread->signal_stack};
    must(sys(arch_prctl, ARCH_SET_GS, thread), "set the GS base");
    must(sys(sigaltstack, &stack), "set a signal stack");
}

void thread_jump(struct thread *thread, uint64_t address)
{
    thread->spill = thread->regs.rcx;
    thread->target = address;
    thread->resume = SHARED->cache.dispatcher;
}

static uint64_t translate(const struct thread *thread)
{
    struct question question = {CALL_TRANSLATE,
                                .arguments = {thread->exit, thread->target, -1UL,
                                              thread->guest->state.descriptors.released}};
    uint64_t answer = fuzzer_ask(question);
    uint64_t target = thread->target;

    if (answer == ANSWER_SEND_CODE) {
        uint8_t code[CODE_SAMPLE_BYTES];
        size_t size = maps_executable_bytes(target, sizeof code);
        size -= copy_guarded(code, (const void *)target, size);
        question.arguments[2] = question.text_size = size;
        question.text = code;
        answer = fuzzer_ask(question);
    }
    if (answer != ANSWER_NOT_CODE)
        return answer;
    // Jumping there for real gives the very fault that the guest would have had.
    return range_holds(RUNTIME_WINDOW, target) ? 0 : target;
}

// Libraries that earlier runs loaded late are loaded here, by calls of the guest's own dlopen that
// return to the entry point.
static void reach_entry_point(struct thread *thread)
{
    struct guest *guest = thread->guest;
    if (guest->entered || SHARED->setup.input_route == INPUT_BY_DRIVER)
        return;
    if (guest->preloaded)
        thread->regs = guest->at_entry;
    guest->at_entry = thread->regs;

    uint64_t dlopen_address =
        fuzzer_ask((struct question){CALL_ENTRY_POINT, .arguments = {guest->preloaded}});
    if (!dlopen_address) {
        guest->entered = true;
        return;
    }
    guest->preloaded++;
    thread->regs.rdi = (uint64_t)SHARED->setup.preload;
    thread->regs.rsi = RTLD_LAZY;
    thread->regs.rsp -= sizeof(uint64_t);
    *(uint64_t *)thread->regs.rsp = guest->entry_point;
    thread_jump(thread, dlopen_address);
}

void thread_exited_cache(struct thread *thread)
{
    if (thread->exit == EXIT_SYSCALL)
        syscalls_serve(thread);
    else if (thread->exit - EXIT_CLIENT < CLIENT_COUNT)
        runtime_client((unsigned)thread->exit - EXIT_CLIENT)->serve(thread);
    else if (thread->exit == EXIT_ENTRY_POINT)
        reach_entry_point(thread);
    else if (thread->exit == EXIT_TIME_STAMP)
        clock_stamp(thread);
    else if (thread->exit == EXIT_RANDOM)
        input_rdrand(thread);
    else if (thread->exit == EXIT_CPUID)
        cpu_identify(thread);
    else if (thread->exit == EXIT_HOOK)
        driver_requests_follow_hook(thread);
    else
        thread->resume = translate(thread);
}
