// The preloaded crash handler in front of malloc, mmap and their kin, for the sampler. C++'s `new`
// and Rust's allocator reach these.
#include <sys/mman.h>

#include "crash_handler/interpose.h"
#include "crash_handler/sampler.h"
#include "runtime/bare.h"

enum {
    LARGE_BYTES = 256 << 20 // filling less is quicker than the looks at the memory limit
};

// What a stub below has pushed.
struct entry {
    uint64_t argument[6];
    greg_t rbx, rbp, r12, r13, r14, r15;
    uint64_t return_address;
};

typedef uint64_t function(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t);

// The unwinder has no file for our code, so it is given the registers as the caller left them.
// STAND_IN(name) { ... } defines `name`, with `entry`, and with `real` for the next of that name.
#define STAND_IN(name)                                                                             \
    static uint64_t serve_##name(const struct entry *entry, function *real);                       \
    __attribute__((used)) static uint64_t enter_##name(const struct entry *entry)                  \
    {                                                                                              \
        static function *real;                                                                     \
        return resolve(&real, #name) ? serve_##name(entry, real) : 0;                              \
    }                                                                                              \
    __asm__(".text; .globl " #name "; .type " #name ", @function; " #name ":"                      \
            ".irp r, r15, r14, r13, r12, rbp, rbx, r9, r8, rcx, rdx, rsi, rdi; push %\\r; .endr;"  \
            "mov %rsp, %rdi; push %rax; call enter_" #name "; add $104, %rsp; ret");               \
    static uint64_t serve_##name(const struct entry *entry, function *real)

// Before glibc 2.34 dlsym calls calloc, and gets over a failure.
static bool resolve(function **real, const char *name)
{
    static _Thread_local __attribute__((tls_model("initial-exec"))) volatile bool is_resolving;
    if (!*real && !is_resolving) {
        is_resolving = true;
        *real = (function *)dlsym(RTLD_NEXT, name);
        is_resolving = false;
    }
    return *real;
}

static uint64_t pass_on(const struct entry *entry, function *real)
{
    const uint64_t *argument = entry->argument;
    return real(argument[0], argument[1], argument[2], argument[3], argument[4], argument[5]);
}

// The sample shows the thread at the first instruction of the real function.
static uint64_t note(const struct entry *entry, function *real, uint64_t block, uint64_t size)
{
    if (!block || block == (uint64_t)MAP_FAILED || !sampler_wants(size))
        return block;
    gregset_t registers = {
        [REG_RBX] = entry->rbx,   [REG_RBP] = entry->rbp,
        [REG_R12] = entry->r12,   [REG_R13] = entry->r13,
        [REG_R14] = entry->r14,   [REG_R15] = entry->r15,
        [REG_RIP] = (greg_t)real, [REG_RSP] = (greg_t)&entry->return_address,
    };
    sampler_add(block, size, registers);
    return block;
}

// calloc and mmap may fill the block, and so be stopped before they return. Until they do, a large
// block has a sample at the address of the entry.
static uint64_t allocate(const struct entry *entry, function *real, uint64_t size)
{
    if (size >= LARGE_BYTES)
        note(entry, real, (uint64_t)entry, size);
    uint64_t block = pass_on(entry, real);
    if (size >= LARGE_BYTES)
        sampler_forget((uint64_t)entry);
    return note(entry, real, block, size);
}

static uint64_t release(const struct entry *entry, function *real)
{
    sampler_forget(entry->argument[0]);
    return pass_on(entry, real);
}

static uint64_t map(const struct entry *entry, function *real)
{
    bool takes_memory = entry->argument[3] & MAP_ANONYMOUS || entry->argument[2] & PROT_WRITE;
    return takes_memory ? allocate(entry, real, entry->argument[1]) : pass_on(entry, real);
}

STAND_IN(malloc)
{
    return allocate(entry, real, entry->argument[0]);
}

STAND_IN(calloc)
{
    return allocate(entry, real, entry->argument[0] * entry->argument[1]);
}

STAND_IN(memalign)
{
    return allocate(entry, real, entry->argument[1]);
}

STAND_IN(aligned_alloc)
{
    return allocate(entry, real, entry->argument[1]);
}

STAND_IN(posix_memalign)
{
    uint64_t failure = pass_on(entry, real);
    if (!(int)failure)
        note(entry, real, *(const uint64_t *)entry->argument[0], entry->argument[2]);
    return failure;
}

// The old sample stays until then, in case copying the block is what passes the limit.
STAND_IN(realloc)
{
    uint64_t block = pass_on(entry, real);
    if (block || !entry->argument[1])
        sampler_forget(entry->argument[0]);
    return note(entry, real, block, entry->argument[1]);
}

STAND_IN(free)
{
    return release(entry, real);
}

STAND_IN(mmap)
{
    return map(entry, real);
}

STAND_IN(mmap64)
{
    return map(entry, real);
}

STAND_IN(mremap)
{
    return note(entry, real, release(entry, real), entry->argument[2]);
}

STAND_IN(munmap)
{
    return release(entry, real);
}
