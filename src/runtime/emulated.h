// Files that live in the runtime's memory, so that a snapshot holds them and they cost no system
// calls. Each kind is a struct file_type. A call that it does not know has the kernel make the
// file.
#pragma once

#include "runtime/buffers.h"
#include "runtime/descriptors.h"

#define ALWAYS_READY (POLLIN | POLLOUT | POLLRDNORM | POLLWRNORM)

struct file_transfer {
    struct buffers buffers;
    int64_t offset; // negative for the file's own
    int flags;      // of send and recv
    bool was_cut;   // a message did not fit
};

// Any function but the last may be NULL.
struct file_type {
    mode_t mode;
    long (*read)(struct thread *thread, struct file *file, struct file_transfer *transfer);
    long (*write)(struct thread *thread, struct file *file, struct file_transfer *transfer);
    // Any other call on its descriptor. May give SYSCALL_NOT_SERVED.
    long (*serve)(struct thread *thread, struct file *file, struct syscall *call);
    // POLLIN and its kin. Without this, it is always ready, as a regular file is.
    uint32_t (*poll)(struct thread *thread, const struct file *file, uint32_t events);
    void (*close)(struct guest *guest, struct file *file);
    // Gives a descriptor of the kernel's for a file like it.
    long (*make_real)(struct guest *guest, struct file *file);
};

extern const struct file_type scratch_file_type, pipe_type, unix_socket_type, network_type,
    eventfd_type, timerfd_type, signalfd_type, epoll_type, descriptor_list_type;

static inline bool is_emulated(const struct file *file)
{
    return file && file->kind >= FILE_SCRATCH;
}

const struct file_type *emulated_type(const struct file *file);

// Whether the guest can have so many more.
bool emulated_have_room(const struct guest *guest, uint32_t count);
// Any call on one.
long emulated_serve(struct thread *thread, struct file *file, struct syscall *call);
// For any file: those of `events` that it is ready for, and errors.
uint32_t emulated_poll(struct thread *thread, const struct file *file, uint32_t events);
// For a read or a write that cannot go on yet.
long emulated_wait(struct thread *thread, const struct file *file,
                   const struct file_transfer *transfer);
// Something has happened to the file that may make it ready.
void emulated_note_change(struct guest *guest, struct file *file);
void emulated_note_signal(struct guest *guest);

// Turns one into a file of the kernel's.
void emulated_make_real(struct guest *guest, struct file *file);
