// Sending and receiving on the sockets of network.h.
#pragma once

#include "runtime/network.h"

// These serve its struct file_type.
long network_messages_read(struct thread *thread, struct file *file,
                           struct file_transfer *transfer);
long network_messages_write(struct thread *thread, struct file *file,
                            struct file_transfer *transfer);
long network_messages_serve(struct thread *thread, struct file *file, struct syscall *call);

// sendfile.
long network_messages_send_file(struct thread *thread, struct syscall *call);
