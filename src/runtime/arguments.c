#include "runtime/arguments.h"

#include "runtime/fuzzer.h"
#include "runtime/guest.h"
#include "runtime/syscalls.h"
#include "runtime/worker.h"

uint64_t arguments_place_variable(struct guest *guest, const char *assignment)
{
    const char *name = SHARED->setup.input_variable, *rest = string_after(assignment, name);
    if (SHARED->setup.input_route != INPUT_IN_VARIABLE || guest->executed || !rest || *rest != '=')
        return 0;
    char *copy = (char *)must(
        memory_map_private(guest, sizeof SHARED->setup.input_variable + ARGUMENT_MAX_SIZE + 1),
        "make room for the input");
    guest->input_value = append_string(append_string(copy, name), "=");
    return (uint64_t)copy;
}

void arguments_begin(struct thread *thread)
{
    thread->regs.rax = ARGUMENTS_SYSCALL;
    thread->regs.rcx = thread->guest->entry_point;
    syscalls_serve(thread);
}

static const char *find_mark(const char *word)
{
    while (*word && !string_after(word, "@@"))
        word++;
    return *word ? word : NULL;
}

// Puts the word below `*top`, with the input in place of its mark. Gives its end.
static char *fill_word(uint64_t *top, const char *word, struct input_view input)
{
    const char *mark = find_mark(word);
    size_t before = (size_t)(mark - word);
    char *text = (char *)(*top -= string_length(word) - 1 + input.size);
    memcpy(text, word, before);
    memcpy(text + before, input.data, input.size);
    return append_string(text + before + input.size, mark + 2);
}

// The stack is argc, argv, NULL, envp, NULL, auxv. This builds another below it.
static uint64_t build_arguments(const uint64_t *stack, struct input_view input)
{
    const uint64_t *marked = stack + 2, *end = stack + stack[0] + 2;
    while (*marked && !find_mark((const char *)*marked))
        marked++;
    if (!stack[0] || !*marked)
        return (uint64_t)stack;
    while (*end++) {
    }
    while (end[0])
        end += 2;
    end += 2;

    uint64_t top = (uint64_t)stack;
    const char *text_end = fill_word(&top, (const char *)*marked, input), *text = (const char *)top;
    size_t count = 0;
    for (const char *at = text; at < text_end; at += string_length(at) + 1)
        count++;
    uint64_t *words = (uint64_t *)((top - ((size_t)(end - stack) + count) * sizeof *stack) & ~15UL);
    uint64_t *next = (uint64_t *)memcpy(words, stack, (size_t)(marked - stack) * sizeof *stack) +
                     (marked - stack);
    for (const char *at = text; at < text_end; at += string_length(at) + 1)
        *next++ = (uint64_t)at;
    memcpy(next, marked + 1, (size_t)(end - marked - 1) * sizeof *stack);
    words[0] += count - 1;
    return (uint64_t)words;
}

long arguments_serve(struct thread *thread, struct syscall *call)
{
    (void)call;
    struct guest *guest = thread->guest;
    if (!input_is_argument() || thread->regs.rcx != guest->entry_point)
        return -ENOSYS;
    if (!guest->running)
        return worker_start(thread);
    struct input_view input = {guest->input.data,
                               (uint32_t)smaller(guest->input.size, ARGUMENT_MAX_SIZE)};
    SHARED->results.notes.read_input = true;
    thread->regs = guest->at_entry;
    thread->spill = thread->regs.rcx;
    if (guest->input_value)
        *(char *)(memcpy(guest->input_value, input.data, input.size) + input.size) = '\0';
    else if (SHARED->setup.input_route == INPUT_IN_ARGUMENTS)
        thread->regs.rsp = build_arguments((const uint64_t *)thread->regs.rsp, input);
    return SYSCALL_NO_RESULT;
}
