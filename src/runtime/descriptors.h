// The guest's descriptor table.
//
// While a run makes only calls that we know, its descriptors are numbers in our table: the input
// is read from memory, output is dropped, and closing costs nothing to undo. When the kernel takes
// over (release.h) the table is released: it is given real descriptors with the same numbers.
//
// Flags and locks belong to an open file description, which a fork shares. So a file that was open
// at the snapshot is opened anew when the table is released; inherited.h has those that cannot be.
#pragma once

#include "runtime/thread.h"

enum {
    // A guest that needs more gets the kernel's table. Shells keep their scripts at 255.
    MAX_DESCRIPTORS = 256,
    MAX_FILES = 64,
    DESCRIPTOR_LINK_BYTES = 48,
    // The kernel adds this to every file's flags; libc's headers define it as 0.
    KERNEL_O_LARGEFILE = 0100000,
};

enum file_kind {
    FILE_UNUSED,
    FILE_KERNEL,
    FILE_INPUT, // the current input, open for reading
    FILE_SINK,  // /dev/null
    // The rest are as in emulated.h.
    FILE_SCRATCH,
    FILE_PIPE,
    FILE_SOCKET,
    FILE_NETWORK,
    FILE_EVENTFD,
    FILE_TIMERFD,
    FILE_SIGNALFD,
    FILE_EPOLL,
    FILE_DESCRIPTOR_LIST,
};

// An open file description: what duplicated descriptors share.
struct file {
    uint8_t kind;
    uint8_t references;
    bool inherited;    // open at the snapshot, so the kernel's descriptor is never closed
    bool reopens;      // an inherited file that can be opened anew
    bool used;         // an inherited file whose offset this run may have moved
    bool random;       // /dev/urandom, which reads as getrandom does
    bool is_quiet;     // a kernel's file that only the guest's own calls make ready, as for netlink
    bool in_scratch;   // a kernel's file that is in the scratch directory, or may be
    bool is_semaphore; // an eventfd
    int fd;            // the kernel's, for FILE_KERNEL
    int flags;         // as given to open
    union {
        int64_t offset;   // for an inherited file of the kernel's: at the snapshot, or negative
        uint64_t count;   // of an eventfd
        uint64_t signals; // of a signalfd
        int socket_type;  // of a FILE_SOCKET that is not connected, and so has no object
    };
    void *object;     // of an emulated file
    uint32_t changes; // likewise: how often it may have become ready
};

struct descriptors {
    struct descriptor {
        uint8_t file; // index plus one; 0 if closed
        bool close_on_exec;
    } table[MAX_DESCRIPTORS];
    uint8_t file_count; // those from here on have never been used
    int last_opened;
    int null_fd;
    bool replaced_standard; // one of the three files that the guest started with is gone
    bool has_record_locks;
    bool input_on_disk;
    bool released;
    struct file files[MAX_FILES];
};

#define FOR_EACH_FILE(name, all)                                                                   \
    for (struct file * (name) = (all)->files; (name) < (all)->files + (all)->file_count; (name)++)

// Writes the path in /proc of one of the kernel's descriptors, and gives it.
char *descriptors_link(char link[DESCRIPTOR_LINK_BYTES], long fd);
// Writes the path of the file that the kernel has open as `fd`, if it has.
bool descriptors_path(long fd, char path[PATH_BYTES]);

// Sets up descriptors 0 to 2.
void descriptors_open(struct guest *guest);

// Whether an exec now would leave the descriptors as descriptors_open makes them.
bool descriptors_as_at_start(struct guest *guest);

// The file behind a descriptor. NULL if it is closed, or if the table has been released.
struct file *descriptors_file(struct guest *guest, uint64_t fd);
bool descriptors_is_input(struct guest *guest, uint64_t fd);
// The lowest descriptor of a file.
int descriptors_number(const struct descriptors *all, const struct file *file);
// Whether only a run can have descriptors_for_kernel for it.
bool descriptors_need_snapshot(struct guest *guest, uint64_t fd);
// The kernel's descriptor for one of the guest's, or -1. Makes the file real if need be.
int descriptors_for_kernel(struct guest *guest, uint64_t fd);
// The kernel's descriptor for the file that was opened last, if it is still open; or -1.
int descriptors_last_opened(struct guest *guest);

bool descriptors_have_room(const struct guest *guest, uint32_t count);
// Gives the lowest free descriptor. The table must not be full.
long descriptors_add(struct guest *guest, struct file file);
// Makes a call that opens a quiet file, and adds that.
long descriptors_add_quiet(struct guest *guest, const struct syscall *call, int flags);

// From now until the end of the run, the input is an ordinary file.
void descriptors_put_input_on_disk(struct guest *guest);
void descriptors_release(struct guest *guest);

// Serves an lseek up to SEEK_END, on a file of this size that is not the kernel's.
long descriptors_seek(struct file *file, uint64_t size, const struct syscall *call);

long descriptors_close(struct thread *thread, struct syscall *call);
long descriptors_close_range(struct thread *thread, struct syscall *call);
// dup, dup2 and dup3.
long descriptors_dup(struct thread *thread, struct syscall *call);
long descriptors_fcntl(struct thread *thread, struct syscall *call);
long descriptors_flock(struct thread *thread, struct syscall *call);
// Any call whose only descriptor is its first argument, and that closing the file undoes.
long descriptors_forward(struct thread *thread, struct syscall *call);

void descriptors_save(struct guest *guest);
// Puts the kernel's side back. In a new worker, `all` rewinds what its predecessor moved.
void descriptors_restore(struct guest *guest, bool all);
