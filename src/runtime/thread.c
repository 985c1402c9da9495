#include "runtime/thread.h"

#include <asm/prctl.h>
#include <dlfcn.h>

#include "runtime/arguments.h"
#include "runtime/client.h"
#include "runtime/cpu.h"
#include "runtime/driver_requests.h"
#include "runtime/fuzzer.h"
#include "runtime/guest.h"
#include "runtime/maps.h"
#include "runtime/randomness.h"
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

uint32_t copy_readable(void *to, uint64_t from, size_t room)
{
    size_t size = 0;
    for (size_t part; size < room; size += part) {
        part = smaller(room - size, PAGE_BYTES - (from + size) % PAGE_BYTES);
        if (copy_in((uint8_t *)to + size, from + size, part))
            break;
    }
    return (uint32_t)size;
}

static uint64_t fs_base(const struct guest *guest)
{
    uint64_t base = 0;
    if (guest->has_fsgsbase)
        __asm__ volatile("rdfsbase %0" : "=r"(base));
    else
        sys(arch_prctl, ARCH_GET_FS, &base);
    return base;
}

static void copy_client_registers(struct client_registers *to, const struct client_registers *from)
{
    to->in_use = from->in_use;
    if (from->in_use)
        memcpy(to->data, from->data, sizeof to->data);
}

void thread_save(const struct thread *thread, struct saved_thread *saved)
{
    saved->regs = thread->regs;
    saved->spill = thread->spill;
    saved->target = thread->target;
    saved->resume = thread->resume;
    saved->fs_base = fs_base(thread->guest);
    saved->client_state = thread->client_state;
    saved->client_temp = thread->client_temp;
    copy_client_registers(&saved->client_registers, &thread->client_registers);
    vectors_save(&saved->vectors);
}

void thread_load_registers(struct thread *thread, const struct saved_thread *saved)
{
    thread->regs = saved->regs;
    thread->spill = saved->spill;
    thread->target = saved->target;
    thread->resume = saved->resume;
    thread->client_state = saved->client_state;
    thread->client_temp = saved->client_temp;
    copy_client_registers(&thread->client_registers, &saved->client_registers);
    if (!thread->guest->has_fsgsbase)
        sys(arch_prctl, ARCH_SET_FS, saved->fs_base);
    else if (fs_base(thread->guest) != saved->fs_base)
        __asm__ volatile("wrfsbase %0" : : "r"(saved->fs_base));
}

void thread_load(struct thread *thread, const struct saved_thread *saved)
{
    thread_load_registers(thread, saved);
    vectors_load(saved->vectors.area);
}

static uint64_t translate(const struct thread *thread)
{
    struct question question = {
        CALL_TRANSLATE,
        .arguments = {thread->exit, thread->target, -1UL, kernel_has_taken_over(thread->guest)}};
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
    thread->client_registers.in_use = 0;

    uint64_t dlopen_address =
        fuzzer_ask((struct question){CALL_ENTRY_POINT, .arguments = {guest->preloaded}});
    if (!dlopen_address) {
        guest->entered = true;
        if (input_is_argument())
            arguments_begin(thread);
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
    else if (thread->exit == EXIT_TICKS)
        ticks_expire(thread);
    else if (thread->exit == EXIT_ENTRY_POINT)
        reach_entry_point(thread);
    else if (thread->exit == EXIT_TIME_STAMP)
        clock_stamp(thread);
    else if (thread->exit == EXIT_RANDOM)
        randomness_rdrand(thread);
    else if (thread->exit == EXIT_CPUID)
        cpu_identify(thread);
    else if (thread->exit == EXIT_HOOK)
        driver_requests_follow_hook(thread);
    else
        thread->resume = translate(thread);
}
