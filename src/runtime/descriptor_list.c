#include "runtime/descriptor_list.h"

#include <dirent.h>
#include <fcntl.h>

#include "runtime/emulated.h"
#include "runtime/guest.h"

// As the kernel's linux_dirent64, with room for a descriptor's number.
struct listed_descriptor {
    uint64_t inode, next_offset;
    uint16_t size;
    uint8_t type;
    char name[5];
};

long descriptor_list_open(struct guest *guest, int flags)
{
    return descriptors_add(guest, (struct file){FILE_DESCRIPTOR_LIST, .flags = flags});
}

// The file's offset is the next descriptor.
static long list(struct guest *guest, struct file *file, const struct syscall *call)
{
    struct listed_descriptor entry;
    uint32_t written = 0;
    for (; file->offset < MAX_DESCRIPTORS; file->offset++) {
        uint64_t fd = (uint64_t)file->offset;
        if (!descriptors_file(guest, fd))
            continue;
        if (written + sizeof entry > (uint32_t)call->arg[2])
            return written ? (long)written : -EINVAL;
        entry = (struct listed_descriptor){fd + 1, fd + 1, sizeof entry, .type = DT_LNK};
        append_number(entry.name, fd);
        if (copy_out(call->arg[1] + written, &entry, sizeof entry))
            return -EFAULT;
        written += sizeof entry;
    }
    return written;
}

static long serve(struct thread *thread, struct file *file, struct syscall *call)
{
    if (call->number == __NR_lseek && call->arg[2] == SEEK_SET && call->arg[1] <= MAX_DESCRIPTORS)
        return file->offset = (int64_t)call->arg[1];
    return call->number == __NR_getdents64 ? list(thread->guest, file, call) : SYSCALL_NOT_SERVED;
}

static long make_real(struct guest *guest, struct file *file)
{
    (void)guest;
    long fd = sys(open, "/proc/self/fd", O_RDONLY | O_DIRECTORY);
    sys(lseek, fd, file->offset ? file->offset + 2 : 0, SEEK_SET); // after . and ..
    return fd;
}

const struct file_type descriptor_list_type = {S_IFDIR | S_IRUSR | S_IXUSR, .serve = serve,
                                               .make_real = make_real};
