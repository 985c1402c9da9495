#include "fuzz/entry_memory.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "exec/executor.h"

// Not O_TMPFILE, which NFS and others lack.
static int open_nameless(const char *folder)
{
    char *path = format_string("%s/.entry.XXXXXX", folder);
    int fd = mkostemp(path, O_CLOEXEC);
    if (fd >= 0)
        unlink(path);
    free(path);
    return fd;
}

// Writing first makes a full disk an error here, and not a SIGBUS later.
static uint8_t *map_copy(const char *folder, struct input input)
{
    int fd = open_nameless(folder);
    if (fd < 0)
        return NULL;
    void *data = file_write_all(fd, input.data, input.size)
                     ? mmap(NULL, input.size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)
                     : MAP_FAILED;
    close(fd);
    return data == MAP_FAILED ? NULL : data;
}

uint8_t *entry_memory_copy(struct entry_memory *memory, struct input input,
                           struct allotment *allotment)
{
    size_t large_bytes = is_large(input.size) ? input.size : 0;
    bool spills =
        large_bytes && memory->folder && memory->large_heap_bytes + large_bytes > LARGE_HEAP_BYTES;
    uint8_t *mapped = spills ? map_copy(memory->folder, input) : NULL;
    *allotment = (struct allotment){input.size, mapped};
    if (mapped)
        return mapped;
    memory->large_heap_bytes += large_bytes;
    return duplicate(input.data, input.size);
}

void entry_memory_free(struct entry_memory *memory, uint8_t *data, struct allotment allotment)
{
    if (allotment.is_mapped) {
        munmap(data, allotment.size);
        return;
    }
    memory->large_heap_bytes -= is_large(allotment.size) ? allotment.size : 0;
    free(data);
}

void entry_memory_evict(uint8_t *data, struct allotment allotment)
{
    if (allotment.is_mapped)
        madvise(data, allotment.size, MADV_DONTNEED);
}

void entry_memory_shrink(struct entry_memory *memory, uint8_t **data, struct allotment *allotment,
                         uint32_t size)
{
    struct allotment old = *allotment;
    if (!is_large(old.size) || size > old.size / 2)
        return;
    uint8_t *copy = entry_memory_copy(memory, (struct input){*data, size}, allotment);
    entry_memory_free(memory, *data, old);
    *data = copy;
}
