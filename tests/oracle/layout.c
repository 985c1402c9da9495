#include "layout.h"

#include <elf.h>
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/user.h>
#include <unistd.h>

static bool is_run_time(const char *name)
{
    static const char *const prefixes[] = {
        "ld-linux", "ld-musl",  "libc.so",       "libm.so",      "libdl.so",
        "librt.so", "libgcc_s", "libpthread.so", "libstdc++.so",
    };
    for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++)
        if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}

// Measures the file whose first page is mapped at `start`. False if it is not a loadable ELF.
static bool measure(struct span *span, int fd, uint64_t start)
{
    Elf64_Ehdr header;
    if (pread(fd, &header, sizeof header, 0) != sizeof header ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return false;

    uint64_t low = UINT64_MAX, high = 0;
    for (size_t i = 0; i < header.e_phnum; i++) {
        Elf64_Phdr segment;
        off_t offset = (off_t)(header.e_phoff + i * sizeof segment);
        if (pread(fd, &segment, sizeof segment, offset) != sizeof segment)
            return false;
        if (segment.p_type != PT_LOAD)
            continue;
        if (segment.p_vaddr < low)
            low = segment.p_vaddr;
        high = segment.p_vaddr + segment.p_memsz; // ELF has them in rising order
    }
    span->start = start;
    span->bias = start - (low & PAGE_MASK);
    span->end = (span->bias + high + PAGE_SIZE - 1) & PAGE_MASK;
    return high != 0;
}

// A line of /proc/PID/maps reads "START-END PERMISSIONS OFFSET DEVICE INODE PATH".
static void add_mapping(struct layout *layout, char *line)
{
    line[strcspn(line, "\n")] = '\0';
    const char *path = strchr(line, '/');
    if (!path)
        return;
    const char *name = strrchr(path, '/') + 1;
    uint64_t start = strtoull(line, NULL, 16);
    uint64_t offset = strtoull(strchr(line, ' ') + sizeof "rwxp", NULL, 16);
    if (offset != 0 || is_run_time(name) || layout_find(layout, start))
        return;
    if (layout->count == LAYOUT_MAX_MODULES)
        errx(1, "more than %d modules", LAYOUT_MAX_MODULES);

    int fd = open(path, O_RDONLY);
    if (fd < 0)
        return;
    struct span *span = &layout->spans[layout->count];
    snprintf(span->name, sizeof span->name, "%s", name);
    if (measure(span, fd, start))
        layout->count++;
    close(fd);
}

static void add_code(struct layout *layout, const char *line)
{
    char *rest;
    uint64_t start = strtoull(line, &rest, 16), end = strtoull(rest + 1, &rest, 16);
    const char *permissions = rest + 1;
    if (permissions[2] != 'x' || !layout_find(layout, start))
        return;
    if (layout->code_count == LAYOUT_MAX_CODE)
        errx(1, "more than %d mappings of code", LAYOUT_MAX_CODE);
    layout->has_writable_code |= permissions[1] == 'w';
    layout->code[layout->code_count].start = start;
    layout->code[layout->code_count++].end = end;
}

void layout_read(struct layout *layout, pid_t pid)
{
    char path[64], line[PATH_MAX + 128];
    snprintf(path, sizeof path, "/proc/%d/maps", pid);
    FILE *maps = fopen(path, "r");
    if (!maps)
        err(1, "%s", path);
    layout->count = layout->code_count = 0;
    layout->has_writable_code = false;
    while (fgets(line, sizeof line, maps)) {
        add_mapping(layout, line);
        add_code(layout, line);
    }
    fclose(maps);
}

const struct span *layout_find(const struct layout *layout, uint64_t address)
{
    for (size_t i = 0; i < layout->count; i++)
        if (address >= layout->spans[i].start && address < layout->spans[i].end)
            return &layout->spans[i];
    return NULL;
}
