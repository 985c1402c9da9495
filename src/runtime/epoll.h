// epoll, on emulated files.
#pragma once

#include "runtime/descriptors.h"

// epoll_create and epoll_create1.
long epoll_serve_create(struct thread *thread, struct syscall *call);
long epoll_serve_control(struct thread *thread, struct syscall *call);
// epoll_wait, epoll_pwait and epoll_pwait2.
long epoll_serve_wait(struct thread *thread, struct syscall *call);

// The file is being closed.
void epoll_forget(struct guest *guest, const struct file *file);

// What an epoll file watches, which the kernel can be told only once descriptors have their
// numbers.
struct epoll_set {
    struct epoll_item *first;
};

void epoll_release(struct guest *guest, const struct epoll_set *set, int fd);
