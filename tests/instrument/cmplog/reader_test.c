// The cmp map is the target's to write, so the reader has to survive anything in it.
#include <stdlib.h>
#include <string.h>

#include <criterion/criterion.h>

#include "base/memory.h"
#include "base/random.h"
#include "instrument/cmplog/reader.h"

struct subject {
    struct sites sites;
    struct slots slots;
    struct space space;
    struct cmplog_reader cmplog_reader;
    struct cmp_map *cmp_map;
};

// Has one site of each form, whose id is the form.
static void subject_open(struct subject *subject)
{
    *subject = (struct subject){
        .cmplog_reader = {&subject->sites, &subject->slots, .space = &subject->space}};
    subject->cmp_map = aligned_alloc(_Alignof(struct cmp_map), sizeof *subject->cmp_map);
    cr_assert(subject->cmp_map);
    for (uint32_t form = 0, id; form <= SITE_GUESS; form++)
        cr_assert(sites_put(&subject->sites, form + 1, (struct site){form, .width = 8}, &id));
}

static void subject_close(struct subject *subject)
{
    cmplog_reader_close(&subject->cmplog_reader);
    sites_close(&subject->sites);
    free(subject->cmp_map);
}

static size_t read_span(struct subject *subject, uint32_t start, uint32_t end)
{
    subject->cmplog_reader.count = 0;
    return cmplog_reader_read(&subject->cmplog_reader, subject->cmp_map,
                              (struct cmp_map_span){start, end});
}

Test(cmplog_reader, nonsense_ends_the_log)
{
    struct subject subject;
    subject_open(&subject);
    const struct value_record records[] = {
        {SITE_COMPARE, 0, 1, 2},
        {SITE_COMPARE, OPERANDS_PER_SITE, 1, 2},           // passed over
        {SITE_COMPARE, 1, 0x7ffff7000000, 0x555555600010}, // so are two pointers
        {SITE_COMPARE, 2, 3, 4},
        {SITE_GUESS + 1, 0, 1, 2},
        {SITE_COMPARE, 3, 5, 6},
    };
    memcpy(subject.cmp_map->records, records, sizeof records);
    cr_assert_eq(read_span(&subject, 0, sizeof records), 2);
    cr_expect(subject.cmplog_reader.items[1].turn == 2 &&
              subject.cmplog_reader.items[1].right[0] == 4);
    cr_expect_eq(read_span(&subject, 0, sizeof *records - 1), 0);
    cr_expect_eq(read_span(&subject, sizeof *records, 0), 0);
    cr_expect_eq(read_span(&subject, 0, CMP_MAP_BYTES + 1), 0);
    subject_close(&subject);
}

Test(cmplog_reader, any_cmp_map_gives_sound_operands)
{
    struct subject subject;
    subject_open(&subject);
    struct random random = {1};
    size_t total = 0;
    for (int round = 0; round < 20000; round++) {
        // At the cmp map's end, where the sanitizers see a read too far.
        uint32_t start = CMP_MAP_BYTES - 8 * random_below(&random, 100);
        for (uint32_t at = start; at < CMP_MAP_BYTES; at += 8) {
            uint64_t word = random_one_in(&random, 4) ? random_next(&random)
                                                      : random_below(&random, SITE_GUESS + 1);
            memcpy(subject.cmp_map->records + at, &word, sizeof word);
        }
        size_t count = read_span(&subject, start, CMP_MAP_BYTES);
        bool sound = count <= (CMP_MAP_BYTES - start) / sizeof(struct value_record);
        for (size_t i = 0; i < count; i++) {
            const struct operands *item = &subject.cmplog_reader.items[i];
            sound &= item->site < subject.sites.count && item->turn < OPERANDS_PER_SITE &&
                     item->kind <= OPERANDS_ALLOCATION && item->left_size <= OPERAND_MAX_BYTES &&
                     item->right_size <= OPERAND_MAX_BYTES;
        }
        if (!sound)
            cr_assert_fail("round %d", round);
        total += count;
    }
    cr_expect_gt(total, 10000);
    subject_close(&subject);
}
