#include "pt/trace_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/file.h"
#include "base/memory.h"

#define MAGIC   "TRUZZ-PT"
#define VERSION 1

// Bytes. The file is read into memory; this is twice the largest capture buffer.
#define FILE_SIZE_LIMIT (1ULL << 31)
// Far more than a process maps, and few enough to check against each other.
#define MODULE_LIMIT 4096

// The records are stored as they lie in memory on x86-64.
struct stored_header {
    char magic[8];
    uint32_t version;
    uint32_t origin;
    uint32_t capture_flaws;
    struct trace_cpu cpu;
    uint32_t filter_count, module_count;
    struct trace_filter filters[TRACE_FILTER_LIMIT];
    uint64_t count_from;
    uint64_t packet_size;
};

struct stored_module {
    uint64_t bias, size, hash;
    uint32_t traced;
    uint32_t path_size; // the path follows, with no NUL
};

_Static_assert(sizeof(struct stored_header) == 112, "the layout is part of the format");
_Static_assert(sizeof(struct stored_module) == 32, "the layout is part of the format");

// The part of a file that is still to be read.
struct reader {
    const uint8_t *at;
    size_t left;
};

static bool take(struct reader *reader, void *data, size_t size)
{
    if (size > reader->left)
        return false;
    memcpy(data, reader->at, size);
    reader->at += size;
    reader->left -= size;
    return true;
}

static void append_module(struct trace_file *file, struct trace_module module)
{
    RESERVE(file->modules, file->module_capacity, file->module_count + 1);
    file->modules[file->module_count++] = module;
}

static bool parse_module(struct trace_file *file, struct reader *reader)
{
    struct stored_module stored;
    char path[PATH_MAX];
    if (!take(reader, &stored, sizeof stored) || stored.traced > 1 || !stored.path_size ||
        stored.path_size >= sizeof path || !take(reader, path, stored.path_size) ||
        memchr(path, '\0', stored.path_size))
        return false;
    path[stored.path_size] = '\0';
    append_module(file, (struct trace_module){format_string("%s", path), stored.bias, stored.traced,
                                              stored.size, stored.hash});
    return true;
}

static bool is_sound(const struct stored_header *header)
{
    if (header->filter_count > TRACE_FILTER_LIMIT)
        return false;
    for (uint32_t i = 0; i < header->filter_count; i++)
        if (header->filters[i].start >= header->filters[i].end)
            return false;
    return header->module_count <= MODULE_LIMIT &&
           (header->origin == TRACE_FROM_HARDWARE || header->origin == TRACE_FROM_SOFTWARE);
}

static bool parse(struct trace_file *file, size_t size)
{
    uint64_t checksum;
    if (size < sizeof checksum)
        return false;
    struct reader reader = {file->contents, size - sizeof checksum};
    memcpy(&checksum, reader.at + reader.left, sizeof checksum);
    struct stored_header header;
    if (checksum != XXH3_64bits(reader.at, reader.left) || !take(&reader, &header, sizeof header) ||
        !is_sound(&header))
        return false;
    for (uint32_t i = 0; i < header.module_count; i++)
        if (!parse_module(file, &reader))
            return false;

    file->origin = header.origin;
    file->capture_flaws = header.capture_flaws;
    file->setup = (struct trace_setup){
        .cpu = header.cpu, .filter_count = header.filter_count, .count_from = header.count_from};
    memcpy(file->setup.filters, header.filters, header.filter_count * sizeof *header.filters);
    file->packets = reader.at;
    file->packet_size = reader.left;
    return header.packet_size == reader.left;
}

static bool check_version(struct reader reader, const char *path, struct error *error)
{
    char magic[sizeof MAGIC - 1];
    uint32_t version;
    if (!take(&reader, magic, sizeof magic) || memcmp(magic, MAGIC, sizeof magic) != 0)
        return fail(
            error, "%s is not a trace file of ours or of perf's; give raw packets with --pt", path);
    if (take(&reader, &version, sizeof version) && version != VERSION)
        return fail(error,
                    "%s has trace format %u, not %u; decode it with the truzz-pt that recorded it",
                    path, version, VERSION);
    return true;
}

bool trace_file_read(struct trace_file *file, const char *path, struct error *error)
{
    *file = (struct trace_file){0};
    struct stat status;
    if (stat(path, &status) == 0 && (uint64_t)status.st_size > FILE_SIZE_LIMIT)
        return fail(error, "%s is larger than the limit of %llu bytes; record a shorter run", path,
                    FILE_SIZE_LIMIT);
    size_t size;
    bool ok = file_read(path, FILE_SIZE_LIMIT, &file->contents, &size, error) &&
              check_version((struct reader){file->contents, size}, path, error) &&
              (parse(file, size) ||
               fail(error, "%s is damaged or cut short; copy or record it again", path));
    if (!ok)
        trace_file_close(file);
    return ok;
}

void trace_file_close(struct trace_file *file)
{
    for (size_t i = 0; i < file->module_count; i++)
        free(file->modules[i].path);
    free(file->modules);
    free(file->contents);
    *file = (struct trace_file){0};
}

static bool measure(const char *path, uint64_t *size, uint64_t *hash, struct error *error)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    if (fd < 0)
        return fail(error, "cannot read the module %s: %s; put it back where it was", path,
                    strerror(errno));
    struct stat status;
    void *bytes = MAP_FAILED;
    if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode))
        bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    close(fd);
    if (bytes == MAP_FAILED)
        return fail(error, "the module %s is empty or not a file; put the ELF file there", path);
    *size = (uint64_t)status.st_size;
    *hash = XXH3_64bits(bytes, *size);
    munmap(bytes, *size);
    return true;
}

bool trace_file_add_module(struct trace_file *file, const char *path, uint64_t bias, bool traced,
                           struct error *error)
{
    struct trace_module module = {.bias = bias, .traced = traced};
    if (file->module_count == MODULE_LIMIT)
        return fail(error, "a trace file holds at most %d modules; trace fewer", MODULE_LIMIT);
    if (!measure(path, &module.size, &module.hash, error))
        return false;
    module.path = format_string("%s", path);
    append_module(file, module);
    return true;
}

bool trace_file_load_images(const struct trace_file *file, struct code_images *images,
                            struct error *error)
{
    for (size_t i = 0; i < file->module_count; i++) {
        const struct trace_module *module = &file->modules[i];
        uint64_t size, hash;
        if (!measure(module->path, &size, &hash, error))
            return false;
        if (size != module->size || hash != module->hash)
            return fail(error,
                        "%s has changed since the trace was recorded; restore it or record again",
                        module->path);
        if (!code_images_add_elf(images, module->path, module->bias, module->traced, error))
            return false;
    }
    return true;
}

static uint8_t *put(uint8_t *at, const void *data, size_t size)
{
    return size ? mempcpy(at, data, size) : at;
}

static struct stored_header header_of(const struct trace_file *file)
{
    struct stored_header header = {
        .magic = MAGIC,
        .version = VERSION,
        .origin = file->origin,
        .capture_flaws = file->capture_flaws,
        .cpu = file->setup.cpu,
        .filter_count = file->setup.filter_count,
        .module_count = (uint32_t)file->module_count,
        .count_from = file->setup.count_from,
        .packet_size = file->packet_size,
    };
    memcpy(header.filters, file->setup.filters, sizeof header.filters);
    return header;
}

static size_t stored_size(const struct trace_file *file)
{
    size_t size = sizeof(struct stored_header) + file->packet_size + sizeof(uint64_t);
    for (size_t i = 0; i < file->module_count; i++)
        size += sizeof(struct stored_module) + strlen(file->modules[i].path);
    return size;
}

static void serialise(const struct trace_file *file, const struct stored_header *header,
                      uint8_t *bytes)
{
    uint8_t *at = put(bytes, header, sizeof *header);
    for (size_t i = 0; i < file->module_count; i++) {
        const struct trace_module *module = &file->modules[i];
        struct stored_module stored = {module->bias, module->size, module->hash, module->traced,
                                       (uint32_t)strlen(module->path)};
        at = put(put(at, &stored, sizeof stored), module->path, stored.path_size);
    }
    at = put(at, file->packets, file->packet_size);
    uint64_t checksum = XXH3_64bits(bytes, (size_t)(at - bytes));
    put(at, &checksum, sizeof checksum);
}

static bool replace_file(const char *path, const uint8_t *bytes, size_t size, struct error *error)
{
    // Renaming would replace a device such as /dev/null instead of writing to it.
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return fail(error, "%s is not a regular file; name another", path);

    char *draft = format_string("%s.%d.tmp", path, getpid());
    int fd = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0666);
    bool ok =
        fd >= 0 && file_write_all(fd, bytes, size) && fsync(fd) == 0 && rename(draft, path) == 0;
    if (!ok)
        error_set(error, "cannot write %s: %s; check the folder and its free space", path,
                  strerror(errno));
    if (fd >= 0) {
        close(fd);
        if (!ok)
            unlink(draft);
    }
    free(draft);
    return ok;
}

bool trace_file_write(const struct trace_file *file, const char *path, struct error *error)
{
    struct stored_header header = header_of(file);
    size_t size = stored_size(file);
    if (!is_sound(&header))
        return fail(error, "cannot write %s: the trace's origin or filters are not valid", path);
    if (size > FILE_SIZE_LIMIT)
        return fail(error, "%s would pass the limit of %llu bytes; record a shorter run", path,
                    FILE_SIZE_LIMIT);
    uint8_t *bytes = allocate(size, 1);
    serialise(file, &header, bytes);
    bool ok = replace_file(path, bytes, size, error);
    free(bytes);
    return ok;
}
