#include "runtime/maps.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "runtime/fuzzer.h"
#include "runtime/guest.h"

// The guest's own sandbox may have left it no descriptors.
static long open_past_limit(const char *path)
{
    struct rlimit limit = {0};
    sys(getrlimit, RLIMIT_NOFILE, &limit);
    struct rlimit raised = {limit.rlim_max, limit.rlim_max};
    sys(setrlimit, RLIMIT_NOFILE, &raised);
    long fd = sys(open, path, O_RDONLY | O_CLOEXEC);
    sys(setrlimit, RLIMIT_NOFILE, &limit);
    return fd;
}

static void open_list(struct maps *maps, const char *path)
{
    long fd = sys(open, path, O_RDONLY | O_CLOEXEC);
    maps->fd = must(fd == -EMFILE ? open_past_limit(path) : fd, "read /proc");
    maps->at = maps->size = 0;
}

void maps_open(struct maps *maps)
{
    open_list(maps, "/proc/thread-self/maps");
}

void maps_open_with_sizes(struct maps *maps)
{
    open_list(maps, "/proc/thread-self/smaps");
}

void maps_close(struct maps *maps)
{
    sys(close, maps->fd);
}

// Keeps as much of the next line as fits.
static bool next_line(struct maps *maps, char *line, size_t room)
{
    for (size_t length = 0;;) {
        if (maps->at == maps->size) {
            long got = sys(read, maps->fd, maps->buffer, sizeof maps->buffer);
            if (got <= 0)
                return false;
            maps->at = 0;
            maps->size = (size_t)got;
        }
        // NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): the kernel has filled it
        char c = maps->buffer[maps->at++];
        if (c == '\n')
            return true;
        if (length < room - 1)
            line[length++] = c;
    }
}

bool maps_next(struct maps *maps, struct mapping *mapping)
{
    // START-END rwxp OFFSET MAJOR:MINOR INODE PATH
    char line[96] = "";
    if (!next_line(maps, line, sizeof line))
        return false;
    const char *at = line;
    mapping->range.start = parse_number(&at, 16);
    at++;
    mapping->range.end = parse_number(&at, 16);
    mapping->protection = (at[1] == 'r' ? PROT_READ : 0) | (at[2] == 'w' ? PROT_WRITE : 0) |
                          (at[3] == 'x' ? PROT_EXEC : 0);
    mapping->shared = at[4] == 's';
    mapping->from_file = !string_contains(at, " 00:00 0");
    mapping->nameless = string_contains(at, " /dev/zero") || string_contains(at, " /memfd:");
    at += sizeof " rwxp";
    mapping->offset = parse_number(&at, 16);
    return true;
}

bool maps_next_with_size(struct maps *maps, struct mapping *mapping, bool *is_empty)
{
    *is_empty = true;
    for (bool more = maps_next(maps, mapping); more;) {
        char line[48] = "";
        more = next_line(maps, line, sizeof line);
        if (string_after(line, "VmFlags:"))
            return true;
        if (string_after(line, "Rss:") || string_after(line, "Swap:"))
            *is_empty &= string_contains(line, " 0 kB");
    }
    return false;
}

size_t maps_executable_bytes(uint64_t address, size_t limit)
{
    if (range_holds(RUNTIME_WINDOW, address))
        return 0;
    uint64_t end = address;
    struct maps maps;
    maps_open(&maps);
    for (struct mapping mapping; maps_next(&maps, &mapping) && mapping.range.start <= end;)
        if ((mapping.protection & PROT_EXEC) && range_holds(mapping.range, end))
            end = mapping.range.end;
    maps_close(&maps);
    return smaller(end - address, limit);
}
