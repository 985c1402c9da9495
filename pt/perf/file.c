#include "pt/perf/file.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/order.h"
#include "pt/perf/records.h"

// Bytes. The file is read into memory, and its packets are copied twice.
#define FILE_SIZE_LIMIT (1ULL << 31)
// Far more than one `perf record` opens.
#define ATTRIBUTE_LIMIT 1024

static bool read_attributes(struct record_reader *reader, struct unread whole,
                            const struct file_header *header)
{
    struct unread all, one, ids;
    struct file_section section;
    if (header->attribute_size < PERF_ATTR_SIZE_VER0 + sizeof section ||
        !unread_within(whole, header->attributes.offset, header->attributes.size, &all))
        return false;
    size_t count = all.size / header->attribute_size, id_room = whole.size;
    if (!count || count > ATTRIBUTE_LIMIT)
        return false;
    reader->attributes = allocate(count, sizeof *reader->attributes);
    for (uint32_t i = 0; i < count; i++) {
        if (!unread_cut(&all, header->attribute_size - sizeof section, &one) ||
            !unread_take(&all, &section, sizeof section) ||
            !unread_within(whole, section.offset, section.size, &ids) ||
            __builtin_sub_overflow(id_room, ids.size, &id_room))
            return false;
        memcpy(&reader->attributes[i], one.at, MIN(one.size, sizeof *reader->attributes));
        for (uint64_t id; unread_take(&ids, &id, sizeof id);)
            map_put(&reader->attribute_ids, id, 0, i);
    }
    reader->attribute_count = count;
    return true;
}

static void read_cpuid(struct perf_file *file, struct unread feature)
{
    static const char vendor[] = "GenuineIntel,";
    uint32_t size;
    const char *text = unread_take(&feature, &size, sizeof size) ? unread_text(feature) : NULL;
    if (!text || strncmp(text, vendor, strlen(vendor)) != 0)
        return;
    char *at = (char *)text + strlen(vendor);
    file->cpu.family = (uint16_t)strtoul(at, &at, 10);
    file->cpu.model = (uint8_t)strtoul(at + (*at == ','), &at, 10);
    file->cpu.stepping = (uint8_t)strtoul(at + (*at == ','), &at, 10);
}

static uint32_t find_path(const struct map *paths, const char *path)
{
    return map_get(paths, XXH3_64bits(path, strlen(path)), 0);
}

// Gives them to the mappings that have none of their own.
static bool read_build_ids(struct perf_file *file, struct unread feature)
{
    struct build_id *ids = allocate(feature.size / sizeof(struct build_id_body), sizeof *ids);
    struct map paths = {0};
    struct perf_event_header header;
    struct build_id_body entry;
    struct unread body;
    for (uint32_t count = 0; record_take(&feature, &header, &body) &&
                             unread_take(&body, &entry, sizeof entry) && unread_text(body);
         count++) {
        ids[count].size =
            header.misc & MISC_BUILD_ID_SIZE ? MIN(entry.id_size, BUILD_ID_LIMIT) : BUILD_ID_LIMIT;
        memcpy(ids[count].bytes, entry.id, BUILD_ID_LIMIT);
        map_put(&paths, XXH3_64bits(body.at, strlen(unread_text(body))), 0, count);
    }
    for (struct perf_event *event = file->events; event < file->events + file->event_count;
         event++) {
        if (event->kind != EVENT_MAPPING || event->mapping.build_id.size)
            continue;
        uint32_t index = find_path(&paths, event->mapping.path);
        if (index != MAP_ABSENT)
            event->mapping.build_id = ids[index];
    }
    map_close(&paths);
    free(ids);
    return !feature.size;
}

// They end the file, so each is checked, whether we need it or not.
static bool read_features(struct perf_file *file, struct unread whole,
                          const struct file_header *header)
{
    size_t start = header->data.offset + header->data.size;
    struct unread table = {whole.at + start, whole.size - start}, feature;
    for (size_t bit = 0; bit < sizeof header->features * CHAR_BIT; bit++) {
        struct file_section section;
        if (!(header->features[bit / 64] >> bit % 64 & 1))
            continue;
        if (!unread_take(&table, &section, sizeof section) ||
            !unread_within(whole, section.offset, section.size, &feature) ||
            (bit == FEATURE_BUILD_IDS && !read_build_ids(file, feature)))
            return false;
        if (bit == FEATURE_CPUID)
            read_cpuid(file, feature);
    }
    return true;
}

static bool parse(struct record_reader *reader, struct unread whole)
{
    struct file_header header = {0};
    memcpy(&header, whole.at, MIN(whole.size, sizeof header));
    if (memcmp(header.magic, PERF_SWAPPED_MAGIC, sizeof header.magic) == 0)
        reader->obstacle = "comes from a big-endian machine; record on one with Intel PT";
    else if (memcmp(header.magic, PERF_MAGIC, sizeof header.magic) != 0)
        reader->obstacle = "was not written by perf; name the perf.data that `perf record` left";
    else if (header.size == PIPE_HEADER_SIZE)
        reader->obstacle = "was written to a pipe; record with -o FILE";
    else if (whole.size >= sizeof header && !header.data.size)
        reader->obstacle = "is unfinished; let `perf record` end by itself, or by Ctrl-C";

    struct unread records;
    return !reader->obstacle && whole.size >= sizeof header &&
           unread_within(whole, header.data.offset, header.data.size, &records) &&
           read_attributes(reader, whole, &header) && records_read(reader, records) &&
           read_features(reader->file, whole, &header);
}

static int compare_events(const void *left, const void *right)
{
    const struct perf_event *a = left, *b = right;
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->position, b->position);
}

bool perf_file_read(struct perf_file *file, const char *path, struct error *error)
{
    *file = (struct perf_file){0};
    struct stat status;
    if (stat(path, &status) == 0 && (uint64_t)status.st_size > FILE_SIZE_LIMIT)
        return fail(error, "%s is larger than the limit of %llu bytes; record a shorter run", path,
                    FILE_SIZE_LIMIT);
    size_t size;
    if (!file_read(path, FILE_SIZE_LIMIT, &file->contents, &size, error))
        return false;
    struct record_reader reader = {.file = file};
    bool ok = parse(&reader, (struct unread){file->contents, size}) ||
              fail(error, "%s %s", path,
                   reader.obstacle ? reader.obstacle
                                   : "is damaged or cut short; copy or record it again");
    free(reader.attributes);
    map_close(&reader.attribute_ids);
    map_close(&reader.buffer_ids);
    if (!ok)
        perf_file_close(file);
    else if (file->event_count)
        qsort(file->events, file->event_count, sizeof *file->events, compare_events);
    return ok;
}

void perf_file_close(struct perf_file *file)
{
    for (size_t i = 0; i < file->buffer_count; i++)
        free(file->buffers[i].packets);
    free(file->buffers);
    free(file->events);
    free(file->contents);
    *file = (struct perf_file){0};
}

bool perf_file_is_at(const char *path)
{
    struct stat status;
    char magic[sizeof PERF_MAGIC] = "";
    int fd =
        stat(path, &status) == 0 && S_ISREG(status.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return false;
    bool has_magic = read(fd, magic, strlen(PERF_MAGIC)) > 0 &&
                     (strcmp(magic, PERF_MAGIC) == 0 || strcmp(magic, PERF_SWAPPED_MAGIC) == 0);
    close(fd);
    return has_magic;
}
