// Pipes and socket pairs: two ends, each with the bytes that wait to be read from it.
#pragma once

#include "runtime/emulated.h"

struct pipe_end {
    struct file *file;
    struct pipe_end *peer; // NULL once that is closed
    int socket_type;       // 0 for a pipe
    bool has_stopped_reading, has_stopped_writing;
    bool was_reset; // the peer has closed without reading all, and the guest has not been told
    struct message {
        struct message *next;
        uint32_t size, taken;
        uint8_t bytes[];
    } * first, *last;
    size_t unread, capacity;
    int kernel_fd; // while the kernel takes over: of the end that it has made with the peer's
};

// Adds a descriptor for each end.
void pipes_make_pair(struct guest *guest, int socket_type, int flags, int fds[2]);

// These serve a struct file_type.
long pipes_read(struct thread *thread, struct file *file, struct file_transfer *transfer);
long pipes_write(struct thread *thread, struct file *file, struct file_transfer *transfer);
long pipes_count_unread(const struct file *file, const struct syscall *call);
void pipes_close(struct guest *guest, struct file *file);
long pipes_make_real(struct guest *guest, struct file *file);

bool pipes_is_at_end(const struct pipe_end *end);
bool pipes_has_room(const struct pipe_end *end);

// pipe and pipe2.
long pipes_create(struct thread *thread, struct syscall *call);
