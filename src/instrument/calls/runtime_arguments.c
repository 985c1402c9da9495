#include "instrument/calls/runtime_arguments.h"

#include <unistd.h>

enum {
    // A pointer to fewer of the input's bytes than this may be chance, or a copy of its magic.
    LEAST_PART_BYTES = 16,
    LOWEST_POINTER = 0x10000, // the usual vm.mmap_min_addr
};

// The start of glibc's FILE.
struct stream {
    uint16_t flags, magic;
    uint64_t pointers[13];
    int32_t fd;
};

#define STREAM_MAGIC 0xfbad

int64_t calls_input_offset(struct guest *guest, uint64_t fd)
{
    const struct descriptors *all = &guest->state.descriptors;
    const struct file *file = descriptors_file(guest, fd);
    if (file && file->kind == FILE_INPUT)
        return file->offset;
    if (!all->input_on_disk || !(all->released || (file && file->kind == FILE_KERNEL)))
        return -1;

    uint64_t real = file ? (uint64_t)file->fd : fd;
    struct stat opened = {0}, input = {0};
    bool same = sys(fstat, real, &opened) == 0 &&
                sys(stat, SHARED->setup.input_path, &input) == 0 && opened.st_dev == input.st_dev &&
                opened.st_ino == input.st_ino;
    return same ? sys(lseek, real, 0, SEEK_CUR) : -1;
}

// How many bytes at the guest's address are the same as ours.
static size_t common_length(uint64_t address, const void *ours, size_t size)
{
    size_t length = 0;
    for (uint8_t byte = 0; length < size && !copy_in(&byte, address + length, 1); length++)
        if (byte != ((const uint8_t *)ours)[length])
            break;
    return length;
}

static bool is_text(uint64_t address, const char *text)
{
    size_t size = string_length(text) + 1;
    return *text && common_length(address, text, size) == size;
}

static bool is_stream(struct guest *guest, uint64_t address)
{
    struct stream stream = {0};
    return !copy_in(&stream, address, sizeof stream) && stream.magic == STREAM_MAGIC &&
           calls_input_offset(guest, (uint64_t)stream.fd) >= 0;
}

// The last argument so far that points to the input's bytes, and how many of them lie there.
struct buffer {
    uint64_t address;
    size_t length;
};

static bool is_string(struct buffer buffer, const uint8_t *bytes)
{
    for (size_t i = 0; i < buffer.length; i++)
        if (!bytes[i])
            return false;
    return common_length(buffer.address + buffer.length, "", 1);
}

static enum holding classify_number(struct guest *guest, uint64_t value, struct buffer buffer)
{
    // What follows a part may happen to match too, so its length is known only roughly.
    bool is_part = value <= buffer.length && value + LEAST_PART_BYTES > buffer.length &&
                   value >= LEAST_PART_BYTES;
    if (is_part || (value && value == guest->input.size))
        return HOLDS_SIZE;
    // A standard descriptor cannot be told from a flag or a null pointer.
    return value > STDERR_FILENO && value < MAX_DESCRIPTORS && calls_input_offset(guest, value) >= 0
               ? HOLDS_DESCRIPTOR
               : HOLDS_OTHER;
}

static enum holding classify(struct guest *guest, uint64_t value, struct buffer *buffer)
{
    enum holding number = classify_number(guest, value, *buffer);
    if (number != HOLDS_OTHER || value < LOWEST_POINTER)
        return number;
    if (buffer->length && value == buffer->address + buffer->length)
        return HOLDS_END;
    if (is_text(value, SHARED->setup.input_alias) || is_text(value, SHARED->setup.input_path))
        return HOLDS_PATH;
    if (is_stream(guest, value))
        return HOLDS_STREAM;

    struct input_view input = guest->input;
    size_t length = common_length(value, input.data, input.size);
    if (!length || length < smaller(input.size, LEAST_PART_BYTES))
        return HOLDS_OTHER;
    *buffer = (struct buffer){value, length};
    return is_string(*buffer, input.data) ? HOLDS_STRING : HOLDS_BYTES;
}

void calls_classify_arguments(const struct thread *thread, uint8_t arguments[OBSERVED_ARGUMENTS])
{
    const struct registers *regs = &thread->regs;
    const uint64_t values[] = {regs->rdi, regs->rsi, regs->rdx, regs->rcx, regs->r8, regs->r9};
    struct buffer buffer = {0};
    for (size_t i = 0; i < OBSERVED_ARGUMENTS; i++)
        arguments[i] = (uint8_t)classify(thread->guest, values[i], &buffer);
}
