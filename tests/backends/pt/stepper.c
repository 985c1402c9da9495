#include "tests/backends/pt/stepper.h"

#include <Zydis/Zydis.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include "pt/encoder.h"
#include "tests/pt/capture/support.h"

struct worker {
    struct stepper *stepper;
    pid_t pid;
    struct filter_plan plan;
    struct encoder encoder;
    struct user_regs_struct registers;
    bool inside; // packets are being generated
    bool has_execed;
};

static struct filter_plan parse_filters(const char *text)
{
    struct filter_plan plan = {0};
    for (char *rest; (rest = strstr(text, "filter ")); text = rest) {
        uint64_t start = strtoull(rest + strlen("filter "), &rest, 16);
        uint64_t size = strtoull(rest + 1, &rest, 16);
        plan.ranges[plan.count++] = (struct filter_range){start, start + size};
    }
    return plan;
}

static void write_packets(void *ring, const uint8_t *bytes, size_t size)
{
    soft_ring_write(ring, bytes, size);
}

// Leaves the worker unreaped if it has ended, so that the server does not hear of it yet.
static bool await_stop(struct worker *worker)
{
    siginfo_t news;
    waitid(P_PID, (id_t)worker->pid, &news, WEXITED | WSTOPPED | WNOWAIT | __WALL);
    struct user_regs_struct registers;
    if (news.si_code != CLD_TRAPPED)
        return false;
    if (ptrace(PTRACE_GETREGS, worker->pid, NULL, &registers) < 0)
        return await_stop(worker); // it has been killed since
    worker->registers = registers;
    return true;
}

static ZydisDecodedInstruction instruction_at(const struct worker *worker, uint64_t address)
{
    long words[2];
    for (size_t i = 0; i < 2; i++)
        words[i] = ptrace(PTRACE_PEEKTEXT, worker->pid, address + i * sizeof(long), NULL);
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecodedInstruction instruction = {0};
    ZydisDecoderDecodeInstruction(&decoder, NULL, words, sizeof words, &instruction);
    return instruction;
}

// The instruction at `from`, within the filters, has retired.
static void encode(struct worker *worker, const ZydisDecodedInstruction *instruction, uint64_t from)
{
    uint64_t to = worker->registers.rip;
    ZydisInstructionCategory category = instruction->meta.category;
    bool jumps = category == ZYDIS_CATEGORY_CALL || category == ZYDIS_CATEGORY_UNCOND_BR;
    if (!filter_plan_covers(&worker->plan, to)) {
        encoder_leave(&worker->encoder, to);
        worker->inside = false;
    } else if (category == ZYDIS_CATEGORY_COND_BR) {
        encoder_conditional(&worker->encoder, to != from + instruction->length);
    } else if (category == ZYDIS_CATEGORY_RET || (jumps && !instruction->raw.imm[0].is_relative)) {
        encoder_indirect(&worker->encoder, to);
    }
}

static void record_mapping(const struct worker *worker)
{
    const struct user_regs_struct *call = &worker->registers;
    struct {
        struct mmap_record record;
        char path[512];
    } body = {{.address = call->rax, .size = call->rsi, .offset = call->r9}, ""};
    char link[64];
    snprintf(link, sizeof link, "/proc/%d/fd/%d", worker->pid, (int)call->r8);
    if (readlink(link, body.path, sizeof body.path - 1) < 0)
        snprintf(body.path, sizeof body.path, "//anon");
    soft_ring_record(&worker->stepper->kernel.ring, PERF_RECORD_MMAP, 0, &body, sizeof body);
}

// False once there is no point in stepping on.
static bool record_system_call(struct worker *worker)
{
    long number = (long)worker->registers.orig_rax, result = (long)worker->registers.rax;
    if (number == SYS_mmap && result > 0 && (worker->registers.rdx & PROT_EXEC))
        record_mapping(worker);
    worker->has_execed = number == SYS_execve && result == 0;
    return !worker->has_execed;
}

// Runs one instruction, or delivers `*pending`. False if the worker has ended or left the program.
static bool step(struct worker *worker, intptr_t *pending)
{
    uint64_t from = worker->registers.rip;
    if (!worker->inside && filter_plan_covers(&worker->plan, from) && !worker->stepper->blind) {
        encoder_enter(&worker->encoder, from);
        worker->inside = true;
    }
    ZydisDecodedInstruction instruction = {0};
    if (worker->inside)
        instruction = instruction_at(worker, from);
    if (instruction.meta.category == ZYDIS_CATEGORY_SYSCALL && !*pending) {
        encoder_system_call(&worker->encoder);
        worker->inside = false;
    }

    ptrace(PTRACE_SINGLESTEP, worker->pid, NULL, *pending);
    bool alive = await_stop(worker);
    siginfo_t stop = {0};
    ptrace(PTRACE_GETSIGINFO, worker->pid, NULL, &stop);
    // A retired instruction, a finished system call and an entered handler each have their code.
    int code = stop.si_signo == SIGTRAP ? stop.si_code : 0;
    *pending = code == TRAP_TRACE || code == TRAP_BRKPT || code == SIGTRAP ? 0 : stop.si_signo;

    if (worker->inside && code == TRAP_TRACE) {
        encode(worker, &instruction, from);
    } else if (worker->inside) {
        encoder_interrupt(&worker->encoder, from);
        worker->inside = false;
    }
    return alive && (code != TRAP_BRKPT || record_system_call(worker));
}

static void trace_worker(struct stepper *stepper, pid_t pid)
{
    struct stand_in *kernel = &stepper->kernel;
    struct worker worker = {.stepper = stepper, .pid = pid, .plan = parse_filters(kernel->filter)};
    stepper->workers++;
    kernel->child = (uint32_t)pid - 1;
    stand_in_fork(kernel);
    kernel->ring.task = (struct record_task){(uint32_t)pid, (uint32_t)pid};
    for (size_t padded = 0; padded < stepper->padding; padded += sizeof(uint64_t))
        soft_ring_write(&kernel->ring, &(uint64_t){0}, sizeof(uint64_t));

    encoder_begin(&worker.encoder, (struct byte_sink){write_packets, &kernel->ring},
                  (struct encoder_options){0});
    if (stepper->overflows)
        encoder_overflow(&worker.encoder, 0);
    bool going = await_stop(&worker) && ptrace(PTRACE_SETOPTIONS, pid, NULL, NULL) == 0;
    for (intptr_t pending = 0; going;)
        going = step(&worker, &pending);
    encoder_end(&worker.encoder);
    soft_ring_stop(&kernel->ring, 0);
    if (!worker.has_execed)
        stand_in_exit(kernel, (uint32_t)pid);
    stand_in_run(kernel, (uint32_t)kernel->server, "", 0);

    if (ptrace(PTRACE_DETACH, pid, NULL, NULL) < 0)
        waitpid(pid, NULL, __WALL);
}

static void *trace_server(void *context)
{
    struct stepper *stepper = context;
    pid_t server = stepper->kernel.server;
    linux_perf_calls.pin(NULL, 0, stepper->kernel.cpu); // a step across cores is far slower
    ptrace(PTRACE_SEIZE, server, NULL, PTRACE_O_TRACECLONE);
    pthread_barrier_wait(&stepper->attached);

    for (int status; waitpid(server, &status, __WALL) == server && WIFSTOPPED(status);) {
        unsigned long worker = 0;
        if (status >> 16 == PTRACE_EVENT_CLONE)
            ptrace(PTRACE_GETEVENTMSG, server, NULL, &worker);
        ptrace(PTRACE_CONT, server, NULL, NULL);
        if (worker)
            trace_worker(stepper, (pid_t)worker);
    }
    return NULL;
}

static void await_thread(struct stepper *stepper)
{
    if (stepper->started)
        pthread_join(stepper->thread, NULL);
    stepper->started = false;
}

static int adopt_server(void *context, pid_t pid, int cpu)
{
    struct stepper *stepper = context;
    await_thread(stepper);
    stepper->kernel.server = pid;
    stepper->kernel.cpu = cpu;
    stepper->servers++;
    stepper->started = pthread_create(&stepper->thread, NULL, trace_server, stepper) == 0;
    cr_assert(stepper->started);
    pthread_barrier_wait(&stepper->attached);
    return linux_perf_calls.pin(NULL, pid, cpu);
}

static bool may_trace(void)
{
    pid_t child = fork();
    if (child == 0)
        _exit(pause());
    bool allowed = ptrace(PTRACE_SEIZE, child, NULL, NULL) == 0;
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    return allowed;
}

void stepper_open(struct stepper *stepper, unsigned address_ranges)
{
    if (!may_trace())
        cr_skip_test("ptrace is forbidden here");
    *stepper = (struct stepper){0};
    stand_in_open(&stepper->kernel, address_ranges);
    stepper->calls = stepper->kernel.calls;
    stepper->calls.pin = adopt_server;
    pthread_barrier_init(&stepper->attached, NULL, 2);
}

void stepper_close(struct stepper *stepper)
{
    await_thread(stepper);
    pthread_barrier_destroy(&stepper->attached);
    stand_in_close(&stepper->kernel);
}

struct pt_source stepper_source(struct stepper *stepper)
{
    return (struct pt_source){stepper->kernel.sys_root, stepper->kernel.sys_root, &stepper->calls,
                              CAPTURE_MIN_BUFFER};
}
