#include "pt/perf/records.h"

#include <sys/param.h>

#include "base/memory.h"

#define ANY    UINT32_MAX
#define REMEDY "record with `perf record -e intel_pt//u COMMAND`"

bool record_take(struct unread *records, struct perf_event_header *header, struct unread *body)
{
    return unread_take(records, header, sizeof *header) && header->size >= sizeof *header &&
           unread_cut(records, header->size - sizeof *header, body);
}

static bool refuse(struct record_reader *reader, const char *obstacle)
{
    reader->obstacle = obstacle;
    return false;
}

static bool read_auxtrace_info(struct record_reader *reader, struct unread body)
{
    struct auxtrace_info_body info = {0};
    bool is_whole = body.size >= sizeof info;
    memcpy(&info, body.at, MIN(body.size, sizeof info));
    if (info.type != AUXTRACE_INTEL_PT)
        return true;
    if (is_whole && info.is_snapshot)
        return refuse(reader, "holds snapshots of a trace; record without -S");
    for (size_t i = 0; is_whole && i < reader->attribute_count; i++) {
        if (reader->attributes[i].type != info.pmu_type)
            continue;
        reader->has_intel_pt = true;
        if (!reader->attributes[i].exclude_kernel)
            return refuse(reader, "traces the kernel too; " REMEDY);
    }
    return reader->has_intel_pt;
}

static bool read_auxtrace(struct record_reader *reader, struct unread body, struct unread *records)
{
    struct auxtrace_body piece;
    struct unread packets;
    if (!unread_take(&body, &piece, sizeof piece) || !unread_cut(records, piece.size, &packets))
        return false;
    if (!reader->has_intel_pt || !packets.size)
        return true;
    if (piece.tid == ANY)
        return refuse(reader, "traces whole CPUs; record a command or -p PID, without -a and -C");

    struct perf_file *file = reader->file;
    reader->is_per_thread = piece.cpu == ANY;
    uint32_t tid = reader->is_per_thread ? piece.tid : ANY;
    uint32_t id = map_get(&reader->buffer_ids, piece.cpu, tid);
    if (id == MAP_ABSENT) {
        id = (uint32_t)file->buffer_count++;
        RESERVE(file->buffers, file->buffer_capacity, file->buffer_count);
        map_put(&reader->buffer_ids, piece.cpu, tid, id);
    }
    struct perf_buffer *buffer = &file->buffers[id];
    if (piece.offset > buffer->size)
        return false;
    buffer->size = piece.offset + packets.size;
    RESERVE(buffer->packets, buffer->capacity, buffer->size);
    memcpy(buffer->packets + piece.offset, packets.at, packets.size);
    return true;
}

// The first pass, since a piece comes after the records that describe it.
static bool read_packets(struct record_reader *reader, struct unread records)
{
    while (records.size) {
        struct perf_event_header header;
        struct unread body;
        if (!record_take(&records, &header, &body) ||
            (header.type == RECORD_AUXTRACE_INFO && !read_auxtrace_info(reader, body)) ||
            (header.type == RECORD_AUXTRACE && !read_auxtrace(reader, body, &records)))
            return false;
        if (header.type == RECORD_COMPRESSED || header.type == RECORD_COMPRESSED_2)
            return refuse(reader, "is compressed; record without -z");
    }
    if (!reader->has_intel_pt)
        return refuse(reader, "holds no Intel PT trace; " REMEDY);
    return reader->file->buffer_count || refuse(reader, "holds no packets; " REMEDY);
}

// What the kernel says at the end of each record of where and when it was made.
struct origin {
    uint32_t pid, tid, cpu;
};

// Each event has its own choice of fields. If the choices differ, the last field names the event.
static uint64_t fields_of(const struct record_reader *reader, struct unread body)
{
    const struct perf_event_attr *attribute = &reader->attributes[0];
    uint64_t id;
    if (attribute->sample_type & PERF_SAMPLE_IDENTIFIER && body.size >= sizeof id) {
        memcpy(&id, body.at + body.size - sizeof id, sizeof id);
        uint32_t index = map_get(&reader->attribute_ids, id, 0);
        attribute += index == MAP_ABSENT ? 0 : index;
    }
    return attribute->sample_id_all ? attribute->sample_type : 0;
}

static bool cut_origin(struct record_reader *reader, struct unread *body, struct origin *origin)
{
    static const uint64_t last_to_first[] = {PERF_SAMPLE_IDENTIFIER, PERF_SAMPLE_CPU,
                                             PERF_SAMPLE_STREAM_ID,  PERF_SAMPLE_ID,
                                             PERF_SAMPLE_TIME,       PERF_SAMPLE_TID};
    uint64_t fields = fields_of(reader, *body), value;
    *origin = (struct origin){ANY, ANY, ANY};
    for (size_t i = 0; i < COUNT_OF(last_to_first); i++) {
        uint64_t field = fields & last_to_first[i];
        if (!field)
            continue;
        if (body->size < sizeof value)
            return false;
        body->size -= sizeof value;
        memcpy(&value, body->at + body->size, sizeof value);
        if (field == PERF_SAMPLE_CPU)
            origin->cpu = (uint32_t)value;
        else if (field == PERF_SAMPLE_TIME)
            reader->time = value;
        else if (field == PERF_SAMPLE_TID)
            *origin = (struct origin){(uint32_t)value, (uint32_t)(value >> 32), origin->cpu};
    }
    return true;
}

static void add_event(struct record_reader *reader, struct perf_event event)
{
    struct perf_file *file = reader->file;
    event.time = reader->time;
    event.position = file->event_count;
    RESERVE(file->events, file->event_capacity, file->event_count + 1);
    file->events[file->event_count++] = event;
}

static bool read_mapping(struct record_reader *reader, struct perf_event_header header,
                         struct unread body)
{
    struct mmap_body start;
    struct mmap2_rest rest = {0};
    if (!unread_take(&body, &start, sizeof start) ||
        (header.type == PERF_RECORD_MMAP2 && !unread_take(&body, &rest, sizeof rest)))
        return false;
    if (header.misc & PERF_RECORD_MISC_MMAP_DATA ||
        (header.misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER)
        return true;
    struct perf_mapping mapping = {unread_text(body), start.address, start.size,
                                   .offset = start.offset};
    if (header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
        mapping.build_id.size = MIN(rest.id_size, BUILD_ID_LIMIT);
        memcpy(mapping.build_id.bytes, rest.id, BUILD_ID_LIMIT);
    }
    add_event(reader, (struct perf_event){EVENT_MAPPING, start.pid, .mapping = mapping});
    return mapping.path;
}

static bool read_stretch(struct record_reader *reader, struct origin origin, struct unread body)
{
    struct aux_body aux;
    if (!unread_take(&body, &aux, sizeof aux))
        return false;
    struct perf_stretch stretch = {
        .buffer = reader->is_per_thread ? map_get(&reader->buffer_ids, ANY, origin.tid)
                                        : map_get(&reader->buffer_ids, origin.cpu, ANY),
        .end = aux.offset + aux.size,
        .lost = aux.flags & (PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_PARTIAL),
    };
    if (stretch.buffer != MAP_ABSENT)
        add_event(reader, (struct perf_event){EVENT_STRETCH, origin.pid, .stretch = stretch});
    else
        reader->file->lost_records |= aux.size || stretch.lost;
    return true;
}

static bool read_event(struct record_reader *reader, struct perf_event_header header,
                       struct unread body)
{
    struct origin origin;
    struct fork_body task;
    switch (header.type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        return cut_origin(reader, &body, &origin) && read_mapping(reader, header, body);
    case PERF_RECORD_AUX:
        return cut_origin(reader, &body, &origin) && read_stretch(reader, origin, body);
    case PERF_RECORD_FORK:
    case PERF_RECORD_COMM:
        if (!cut_origin(reader, &body, &origin) || !unread_take(&body, &task, sizeof task))
            return false;
        // A fork that perf has made up, for a process that was running already, has this bit too.
        bool is_exec = header.misc & PERF_RECORD_MISC_COMM_EXEC;
        if (header.type == PERF_RECORD_COMM && is_exec)
            add_event(reader, (struct perf_event){EVENT_EXEC, .pid = task.pid});
        if (header.type == PERF_RECORD_FORK && !is_exec && task.pid != task.parent)
            add_event(reader, (struct perf_event){EVENT_FORK, task.pid, .parent = task.parent});
        return true;
    default:
        reader->file->lost_records |= header.type == PERF_RECORD_LOST;
        return true;
    }
}

bool records_read(struct record_reader *reader, struct unread records)
{
    if (!read_packets(reader, records))
        return false;
    struct perf_event_header header;
    for (struct unread body, packets; record_take(&records, &header, &body);) {
        uint64_t size;
        if (header.type == RECORD_AUXTRACE && unread_take(&body, &size, sizeof size))
            unread_cut(&records, size, &packets);
        else if (!read_event(reader, header, body))
            return false;
    }
    return true;
}
