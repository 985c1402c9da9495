// The process that the driver finds itself in, and the runtime if there is one.
#include <elf.h>
#include <unistd.h>

#include "driver/driver.h"

struct plan plan = {.magic = DRIVER_MAGIC};
struct process_facts process;

static uint64_t way_to_ask;

void process_begin(int argc, char **argv)
{
    process.argc = argc;
    process.argv = argv;
    process.environment = argv + argc + 1;

    // A constructor that has removed variables has left more than one NULL.
    const uint64_t *word = (const uint64_t *)process.environment;
    while (*word)
        word++;
    while (!*word)
        word++;
    for (; word[0] != AT_NULL; word += 2)
        if (word[0] == AT_FLAGS)
            way_to_ask = word[1];
    sys(close, DRIVER_FD);
}

long process_ask(enum driver_request request, uint64_t first, uint64_t second)
{
    if (way_to_ask == ASK_BY_SYSCALL)
        return raw_syscall(DRIVER_SYSCALL, request, (long)first, (long)second, 0, 0, 0);
    return way_to_ask ? ((driver_service *)way_to_ask)(request, first, second) : 0;
}

uint64_t process_locate(struct function_place place)
{
    if (!place.address)
        return 0;
    uint64_t address = process.find_bias(plan_text(place.module)) + place.address;
    return place.indirect ? ((uint64_t(*)(void))address)() : address;
}

void process_give_up(const char *before, const char *text, const char *after)
{
    char message[1024] = "";
    size_t length = smaller(string_length(text), sizeof message / 2);
    char *end = (char *)memcpy(append_string(message, before), text, length) + length;
    end = append_string(end, after);
    process_ask(DRIVER_GIVE_UP, (uint64_t)message, 0);
    sys(write, STDERR_FILENO, message, append_string(end, "\n") - message);
    for (;;)
        sys(exit_group, DRIVER_FAILED);
}
