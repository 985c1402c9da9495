// Calls the harness's own mutators for the fuzzer, in a native process that runs no input.
#include <sys/mman.h>

#include "driver/driver.h"

struct buffer {
    uint8_t *data;
    uint64_t capacity;
};

static bool is_serving;

static _Noreturn void leave(void)
{
    for (;;)
        sys(exit_group, DRIVER_FAILED);
}

static void transfer(long call, void *data, uint64_t size)
{
    for (uint64_t done = 0; done < size;) {
        long count =
            raw_syscall(call, MUTATOR_FD, (long)data + (long)done, (long)(size - done), 0, 0, 0);
        if (count <= 0 && count != -EINTR)
            leave();
        done += count > 0 ? (uint64_t)count : 0;
    }
}

static void tell(struct mutator_message message, uint8_t *data)
{
    transfer(__NR_write, &message, sizeof message);
    transfer(__NR_write, data, message.size);
}

static void receive(uint8_t *data, uint64_t size)
{
    transfer(__NR_read, data, size);
    if (process.mark_initialised)
        process.mark_initialised(data, size);
}

static uint8_t *make_room(struct buffer *buffer, uint64_t size)
{
    if (size < buffer->capacity)
        return buffer->data;
    if (buffer->data)
        sys(munmap, buffer->data, buffer->capacity);
    buffer->capacity = page_up(size + 1);
    long start =
        sys(mmap, NULL, buffer->capacity, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    if (start < 0)
        leave();
    return buffer->data = (uint8_t *)start;
}

size_t driver_mutate(uint8_t *data, size_t size, size_t max_size)
{
    if (!is_serving || max_size == 0)
        return size;
    struct mutator_message message = {MUTATOR_HAVOC,
                                      .max_size = (uint32_t)smaller(max_size, INPUT_MAX_SIZE)};
    message.size = (uint32_t)smaller(size, message.max_size);
    tell(message, data);
    transfer(__NR_read, &message, sizeof message);
    receive(data, message.size);
    return message.size;
}

static void answer(struct mutator_message request, uint64_t function)
{
    static struct buffer buffers[2];
    uint64_t both = (uint64_t)request.size + request.other_size;
    uint8_t *out = make_room(&buffers[0], larger(request.max_size, request.size));
    uint8_t *in = request.kind == MUTATOR_MUTATE ? out : make_room(&buffers[1], both);
    receive(in, both);
    struct arguments arguments = {
        .integers = {(uint64_t)in, request.size, request.max_size, request.seed}};
    if (request.kind == MUTATOR_CROSS_OVER)
        arguments = (struct arguments){.integers = {(uint64_t)in, request.size,
                                                    (uint64_t)in + request.size, request.other_size,
                                                    (uint64_t)out, request.max_size, request.seed}};
    uint64_t size = smaller(driver_call(function, &arguments), request.max_size);
    tell((struct mutator_message){MUTATOR_RESULT, .size = (uint32_t)size}, out);
}

void mutator_serve_if_asked(void)
{
    for (char **variable = process.environment; *variable; variable++)
        is_serving |= string_after(*variable, MUTATOR_VARIABLE "=") != NULL;
    if (!is_serving)
        return;
    // libFuzzer's own works only within its loop.
    if (plan.havoc.address)
        hook_divert(process_locate(plan.havoc), (uint64_t)driver_mutate);
    uint64_t mutator = process_locate(plan.mutator), cross_over = process_locate(plan.cross_over);
    tell((struct mutator_message){.kind = MUTATOR_RESULT}, NULL);
    for (struct mutator_message request = {0};;) {
        transfer(__NR_read, &request, sizeof request);
        answer(request, request.kind == MUTATOR_MUTATE ? mutator : cross_over);
    }
}
