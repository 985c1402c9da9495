#include "tests/pt/perf/builder.h"

#include <stdlib.h>

#include "pt/perf/layout.h"

#define PMU_TYPE 9
#define PT_ID    7 // of the PT event; the one that reports on processes has the next

#define PUT(bytes, ...) put(bytes, &(__VA_ARGS__), sizeof(__VA_ARGS__))

static void put(struct bytes *bytes, const void *data, size_t size)
{
    if (size)
        sink_into(bytes).write(bytes, data, size);
}

static void pad(struct bytes *bytes)
{
    put(bytes, &(uint64_t){0}, -bytes->size % 8);
}

// Frees `body`.
static void put_record(struct bytes *records, uint32_t type, uint16_t misc, struct bytes body)
{
    PUT(records, (struct perf_event_header){type, misc, (uint16_t)(8 + body.size)});
    put(records, body.data, body.size);
    free(body.data);
}

// The two events differ in their fields, as they may.
static uint64_t fields_of(const struct builder *builder, uint64_t id)
{
    return PERF_SAMPLE_TID | PERF_SAMPLE_IDENTIFIER | (builder->per_thread ? 0 : PERF_SAMPLE_TIME) |
           (builder->per_thread || id != PT_ID ? 0 : PERF_SAMPLE_CPU);
}

static void put_from_kernel(struct builder *builder, uint32_t pid, uint32_t type, uint16_t misc,
                            struct bytes body)
{
    uint64_t id = PT_ID + (type != PERF_RECORD_AUX);
    pad(&body);
    PUT(&body, (uint32_t[]){pid, pid});
    if (fields_of(builder, id) & PERF_SAMPLE_TIME)
        put(&body, &(uint64_t){builder->time++}, 8);
    if (fields_of(builder, id) & PERF_SAMPLE_CPU)
        PUT(&body, (uint64_t){builder->cpu});
    PUT(&body, id);
    put_record(&builder->records, type, misc | PERF_RECORD_MISC_USER, body);
}

void builder_exec(struct builder *builder, uint32_t pid)
{
    struct bytes body = {0};
    PUT(&body, (uint32_t[]){pid, pid, 'x'});
    put_from_kernel(builder, pid, PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC, body);
}

void builder_fork(struct builder *builder, uint32_t parent, uint32_t child)
{
    struct bytes body = {0};
    PUT(&body, (uint32_t[]){child, parent, child, parent, 0, 0});
    put_from_kernel(builder, parent, PERF_RECORD_FORK, 0, body);
}

void builder_map(struct builder *builder, uint32_t pid, const char *path, uint64_t address,
                 uint64_t size, uint64_t offset)
{
    struct bytes body = {0};
    PUT(&body, (struct mmap_body){pid, pid, address, size, offset});
    PUT(&body, (struct mmap2_rest){0});
    put(&body, path, strlen(path) + 1);
    put_from_kernel(builder, pid, PERF_RECORD_MMAP2, 0, body);
}

void builder_trace(struct builder *builder, uint32_t pid, struct bytes packets, uint64_t flags)
{
    uint64_t offset = builder->heads[builder->cpu];
    builder->heads[builder->cpu] += packets.size;
    struct bytes aux = {0}, piece = {0};
    PUT(&aux, (struct aux_body){offset, packets.size, flags});
    put_from_kernel(builder, pid, PERF_RECORD_AUX, 0, aux);

    pad(&packets);
    PUT(&piece, (struct auxtrace_body){packets.size, offset,
                                       .tid = builder->is_system_wide ? UINT32_MAX : pid,
                                       .cpu = builder->per_thread ? ANY_CPU : builder->cpu});
    put_record(&builder->records, RECORD_AUXTRACE, 0, piece);
    put(&builder->records, packets.data, packets.size);
    free(packets.data);
}

void builder_build_id(struct builder *builder, const char *path, const uint8_t id[20])
{
    struct bytes body = {0};
    struct build_id_body entry = {.id_size = 20};
    memcpy(entry.id, id, sizeof entry.id);
    PUT(&body, entry);
    put(&body, path, strlen(path) + 1);
    put_record(&builder->build_ids, 0, MISC_BUILD_ID_SIZE, body);
}

void builder_record(struct builder *builder, uint32_t type)
{
    put_record(&builder->records, type, 0, (struct bytes){0});
}

static void put_attributes(const struct builder *builder, struct bytes *file)
{
    size_t ids = file->size + 2 * (sizeof(struct perf_event_attr) + sizeof(struct file_section));
    for (uint64_t i = 0; i < 2; i++) {
        PUT(file, (struct perf_event_attr){.type = i ? PERF_TYPE_SOFTWARE : PMU_TYPE,
                                           .sample_type = fields_of(builder, PT_ID + i),
                                           .exclude_kernel = !builder->with_kernel,
                                           .sample_id_all = 1});
        PUT(file, (struct file_section){ids + 8 * i, 8});
    }
    PUT(file, (uint64_t[]){PT_ID, PT_ID + 1});
}

struct bytes builder_finish(struct builder *builder)
{
    static const char cpuid[] = "\x18\0\0\0GenuineIntel,6,183,1\0\0\0";
    struct file_header header = {PERF_MAGIC, sizeof header,
                                 sizeof(struct perf_event_attr) + sizeof(struct file_section),
                                 .features = {1 << FEATURE_BUILD_IDS | 1 << FEATURE_CPUID}};
    struct bytes file = {0}, info = {0};
    PUT(&file, header);
    header.attributes = (struct file_section){file.size, 2 * header.attribute_size};
    put_attributes(builder, &file);

    header.data.offset = file.size;
    PUT(&info, (struct auxtrace_info_body){AUXTRACE_INTEL_PT, .pmu_type = PMU_TYPE,
                                           .is_snapshot = builder->is_snapshot});
    put_record(&file, RECORD_AUXTRACE_INFO, 0, info);
    put(&file, builder->records.data, builder->records.size);
    header.data.size = file.size - header.data.offset;

    size_t features = file.size + 2 * sizeof(struct file_section), size = builder->build_ids.size;
    PUT(&file, (struct file_section[]){{features, size}, {features + size, sizeof cpuid}});
    put(&file, builder->build_ids.data, size);
    PUT(&file, cpuid);
    memcpy(file.data, &header, sizeof header);
    free(builder->records.data);
    free(builder->build_ids.data);
    return file;
}
