#include "fuzz/checkpoint.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <xxhash.h>

#include "base/draft.h"
#include "base/map.h"
#include "base/memory.h"
#include "fuzz/checkpoint_format.h"

uint64_t checkpoint_hash(const struct entry *entry)
{
    uint64_t hash = XXH3_64bits(entry->data, entry->size);
    entry_memory_evict(entry->data, entry->allotment);
    return hash;
}

// Writing.

// `scrap` is a draft that serves for one item after another.
static void put_parts(FILE *out, const struct host *host, const struct entry *entry,
                      struct draft *scrap)
{
    for (size_t i = 0; i < host->part_count; i++) {
        const struct entry_data_type *type = host->parts[i]->data_type;
        if (!type || !type->save)
            continue;
        rewind(scrap->out);
        part_save(host->parts[i], entry, scrap->out);
        fflush(scrap->out);
        if (scrap->size)
            checkpoint_put_item(out, type->tag, scrap->text, scrap->size);
    }
}

uint8_t *checkpoint_encode(const struct corpus *corpus, const struct host *host,
                           const struct analysis_options *analysis, size_t *size)
{
    struct checkpoint_header header = {
        .magic = CHECKPOINT_MAGIC,
        .version = CHECKPOINT_VERSION,
        .records = (uint32_t)corpus->count,
        .cursor = (uint32_t)corpus->cycle.cursor,
        .count_at_cycle_start = (uint32_t)corpus->cycle.count_at_start,
        .largest_seed = corpus->largest_seed,
        .min_interval = analysis->min_interval,
        .threshold = analysis->threshold,
        .floor = analysis->floor,
    };
    struct draft draft, scrap;
    FILE *out = draft_open(&draft);
    draft_open(&scrap);
    fwrite(&header, sizeof header, 1, out);
    for (size_t i = 0; i < corpus->count; i++) {
        const struct entry *entry = corpus->entries[i];
        struct checkpoint_record record = {
            .hash = entry->inherited ? entry->file_hash : checkpoint_hash(entry),
            .size = entry->size,
            .rank = entry->rank,
            .rounds = entry->rounds,
            .stalls = entry->stalls,
            .protected_bytes = entry->protected_bytes,
        };
        fwrite(&record, sizeof record, 1, out);
        if (entry->protection)
            checkpoint_put_item(out, PROTECTION_TAG, entry->protection, entry->size);
        put_parts(out, host, entry, &scrap);
        checkpoint_put_item(out, END_TAG, NULL, 0);
    }
    free(draft_finish(&scrap));
    fflush(out);
    uint64_t checksum = XXH3_64bits(draft.text, draft.size);
    fwrite(&checksum, sizeof checksum, 1, out);
    char *bytes = draft_finish(&draft);
    *size = draft.size;
    return (uint8_t *)bytes;
}

// Reading.

static bool has_tag(const struct checkpoint_item *item, const char *tag)
{
    return memcmp(item->tag, tag, sizeof item->tag) == 0;
}

static bool take_item(struct stretch *rest, struct checkpoint_item *item, struct stretch *bytes)
{
    return checkpoint_read(rest, item, sizeof *item) && checkpoint_take(rest, item->size, bytes);
}

// Where each record starts, by the hash and size of its entry.
struct index {
    struct map numbers;
    struct stretch *records;
    size_t capacity;
};

static bool index_records(struct index *index, struct stretch rest, uint32_t count)
{
    for (uint32_t number = 0; number < count; number++) {
        struct checkpoint_record record;
        struct checkpoint_item item;
        struct stretch bytes;
        RESERVE(index->records, index->capacity, (size_t)number + 1);
        index->records[number] = rest;
        if (!checkpoint_read(&rest, &record, sizeof record) || record.protected_bytes > record.size)
            return false;
        do {
            if (!take_item(&rest, &item, &bytes))
                return false;
        } while (!has_tag(&item, END_TAG));
        map_put(&index->numbers, record.hash, record.size, number);
    }
    return rest.size == 0;
}

// What no part of this host knows is passed over.
static void restore(struct corpus *corpus, const struct host *host, struct entry *entry,
                    struct stretch rest, bool with_protection)
{
    struct checkpoint_record record = {0};
    checkpoint_read(&rest, &record, sizeof record);
    if (record.rounds > 0)
        corpus_finish_round(corpus, entry);
    entry->rounds = record.rounds;
    entry->rank = record.rank;
    entry->stalls = record.stalls;

    struct checkpoint_item item;
    for (struct stretch bytes; take_item(&rest, &item, &bytes) && !has_tag(&item, END_TAG);) {
        if (with_protection && has_tag(&item, PROTECTION_TAG) && bytes.size == entry->size &&
            !entry->analysed)
            corpus_protect(corpus, entry, duplicate(bytes.data, bytes.size),
                           record.protected_bytes);
        for (size_t i = 0; i < host->part_count; i++) {
            const struct entry_data_type *type = host->parts[i]->data_type;
            if (type && type->load && has_tag(&item, type->tag))
                type->load(part_data(host->parts[i], entry), entry,
                           (struct input){bytes.data, item.size});
        }
    }
}

static bool restore_all(struct corpus *corpus, const struct host *host,
                        const struct fuzzer_options *options,
                        const struct checkpoint_header *header, struct stretch records)
{
    const struct analysis_options *analysis = &options->analysis;
    bool with_protection =
        options->byte_analysis && header->min_interval == analysis->min_interval &&
        header->threshold == analysis->threshold && header->floor == analysis->floor;
    struct index index = {0};
    bool whole = index_records(&index, records, header->records);
    for (size_t i = 0; whole && index.records && i < corpus->count; i++) {
        struct entry *entry = corpus->entries[i];
        uint32_t number = map_get(&index.numbers, checkpoint_hash(entry), entry->size);
        if (number != MAP_ABSENT)
            restore(corpus, host, entry, index.records[number], with_protection);
    }
    map_close(&index.numbers);
    free(index.records);
    if (!whole)
        return false;
    corpus->cycle = (struct cycle){MIN(header->cursor, corpus->count),
                                   MIN(header->count_at_cycle_start, corpus->count)};
    corpus->largest_seed = MAX(corpus->largest_seed, MIN(header->largest_seed, INPUT_MAX_SIZE));
    return true;
}

bool checkpoint_apply(struct corpus *corpus, const struct host *host,
                      const struct fuzzer_options *options, const uint8_t *bytes, size_t size,
                      struct error *why)
{
    struct checkpoint_header header;
    uint64_t checksum;
    if (size < sizeof header + sizeof checksum ||
        memcmp(bytes, CHECKPOINT_MAGIC, sizeof header.magic) != 0)
        return fail(why, "it is damaged");
    memcpy(&header, bytes, sizeof header);
    if (header.version < 1 || header.version > CHECKPOINT_VERSION)
        return fail(why, "it has version %u, and this program reads up to %d", header.version,
                    CHECKPOINT_VERSION);

    size -= sizeof checksum;
    memcpy(&checksum, bytes + size, sizeof checksum);
    struct stretch records = {bytes + sizeof header, size - sizeof header};
    bool whole = checksum == XXH3_64bits(bytes, size);
    char *upgraded = NULL;
    if (whole && header.version == 1) {
        struct draft draft;
        whole = checkpoint_upgrade(records, header.records, draft_open(&draft));
        upgraded = draft_finish(&draft);
        records = (struct stretch){(const uint8_t *)upgraded, draft.size};
    }
    whole = whole && restore_all(corpus, host, options, &header, records);
    free(upgraded);
    return whole || fail(why, "it is damaged");
}
