#include "instrument/branchlog/shared.h"
#include "runtime/client.h"
#include "runtime/fuzzer.h"

#define LOG ((struct transfer_log *)SHARED->clients.branchlog)

static void hand_over(struct thread *thread)
{
    (void)thread;
    fuzzer_ask((struct question){CALL_CLIENT, .arguments = {CLIENT_BRANCHLOG}});
}

static void note_clone(bool forks)
{
    (void)forks;
    LOG->cloned = true;
}

static void note_interruption(uint64_t address)
{
    uint32_t index = LOG->count % TRANSFER_LOG_ENTRIES;
    LOG->destinations[index] = address;
    LOG->kinds[index] = TRANSFER_INTERRUPTION;
    atomic_signal_fence(memory_order_release); // we may be killed at any instruction
    LOG->count = index + 1;
    if (index + 1 == TRANSFER_LOG_ENTRIES)
        hand_over(NULL);
}

const struct runtime_client branchlog_runtime = {
    .serve = hand_over, .before_clone = note_clone, .interrupted = note_interruption};
