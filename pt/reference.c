#include "pt/reference.h"

#include <intel-pt.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "pt/packet.h"

// Instructions. Code such as `jmp .` needs no packets, so libipt would follow it for ever. No real
// code runs this far without a conditional branch or a return.
#define ENDLESS_RUN (1U << 18)
// Finding an endless loop takes milliseconds, so a trace that is full of them is given up.
#define ENDLESS_LOOP_LIMIT 8
// Beside libipt's own error codes.
#define ERROR_ENDLESS_LOOP (-1000)

// The value of ADDRn_CFG for a range that is traced.
#define FILTER_ENABLED 1ULL

struct reference {
    const struct code_images *images;
    uint64_t count_from;
    struct pt_config config;
    struct pt_image_section_cache *sections; // holds the block caches from one trace to the next
    struct pt_image *image;
    size_t images_loaded;
};

// The decoding of one trace.
struct walk {
    const struct reference *reference;
    struct pt_block_decoder *decoder;
    struct edge_tally *tally;
    struct decode_status status;
    uint64_t branch; // the address of a branch whose destination is not yet known
    bool branch_open, enabled, counting;
    bool after_direct; // the last block ended in a direct jump or call, which the trace omits
    uint32_t run;      // instructions since the trace was last seen to advance
    uint64_t run_offset;
};

// Intel's later tables give every CPU since Alder Lake some of these, and no others. None of the
// workarounds changes the meaning of a trace that lacks its erratum.
static const struct pt_errata recent_errata = {.skd022 = 1, .skl014 = 1, .apl11 = 1, .skz84 = 1};

void reference_configure(struct pt_config *config, const struct trace_setup *setup)
{
    pt_config_init(config);
    if (setup->cpu.family) {
        config->cpu =
            (struct pt_cpu){pcv_intel, setup->cpu.family, setup->cpu.model, setup->cpu.stepping};
        if (pt_cpu_errata(&config->errata, &config->cpu) < 0) // newer than this libipt
            config->errata = recent_errata;
    }
    // Nearly every CPU has this one, and its workaround acts only on packets that are otherwise
    // invalid. So a trace from an unknown CPU gets it too.
    config->errata.bdm70 = 1;

    struct pt_conf_addr_filter *filter = &config->addr_filter;
    uint64_t *firsts[] = {&filter->addr0_a, &filter->addr1_a, &filter->addr2_a, &filter->addr3_a};
    uint64_t *lasts[] = {&filter->addr0_b, &filter->addr1_b, &filter->addr2_b, &filter->addr3_b};
    for (uint32_t i = 0; i < setup->filter_count && i < TRACE_FILTER_LIMIT; i++) {
        filter->config.addr_cfg |= FILTER_ENABLED << 4 * i;
        *firsts[i] = setup->filters[i].start;
        *lasts[i] = setup->filters[i].end - 1;
    }
}

struct reference *reference_open(const struct code_images *images, const struct trace_setup *setup)
{
    struct reference *reference = allocate(1, sizeof *reference);
    reference->images = images;
    reference->count_from = setup->count_from;
    reference_configure(&reference->config, setup);
    // Otherwise libipt follows direct branches by recursion, and `jmp .` overflows its stack.
    reference->config.flags.variant.block.end_on_call = 1;
    reference->config.flags.variant.block.end_on_jump = 1;
    // Should either fail, each trace reports the error that follows from it.
    reference->sections = pt_iscache_alloc(NULL);
    reference->image = pt_image_alloc(NULL);
    pt_iscache_set_limit(reference->sections, UINT64_MAX);
    return reference;
}

void reference_close(struct reference *reference)
{
    pt_image_free(reference->image);
    pt_iscache_free(reference->sections);
    free(reference);
}

int reference_load_image(struct pt_image *into, struct pt_image_section_cache *sections,
                         const struct code_image *image)
{
    size_t count;
    const struct segment *segments = code_image_segments(image, &count);
    for (const struct segment *segment = segments; segment < segments + count; segment++) {
        if (!segment->file_size)
            continue;
        int id = pt_iscache_add_file(sections, image->path, segment->offset, segment->file_size,
                                     segment->address + image->bias);
        int status = id < 0 ? id : pt_image_add_cached(into, sections, id, NULL);
        if (status < 0)
            return status;
    }
    return 0;
}

static int load_new_images(struct reference *reference)
{
    for (; reference->images_loaded < reference->images->count; reference->images_loaded++) {
        int status = reference_load_image(reference->image, reference->sections,
                                          reference->images->items[reference->images_loaded]);
        if (status < 0)
            return status;
    }
    return 0;
}

static bool is_prefix(uint8_t byte)
{
    static const uint8_t resume_state[] = {0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65,
                                           0x66, 0x67, 0xf0, 0xf2, 0xf3};
    return (byte & 0xf0) == 0x40 || memchr(resume_state, byte, sizeof resume_state);
}

// Whether the instruction is FF /2 or FF /4. A block's class does not tell: it is the same for
// direct branches, and the block cache leaves it unset for indirect jumps.
static bool is_indirect_branch(const struct code_images *images, uint64_t address)
{
    uint8_t bytes[pt_max_insn_size];
    size_t size = code_images_read(images, address, bytes, sizeof bytes), i = 0;
    while (i < size && is_prefix(bytes[i]))
        i++;
    if (i + 1 >= size || bytes[i] != 0xff)
        return false;
    int operation = bytes[i + 1] >> 3 & 7;
    return operation == 2 || operation == 4;
}

// Control is at `address`, which ends the open edge, if there is one.
static void arrive(struct walk *walk, uint64_t address)
{
    if (walk->branch_open && walk->counting) {
        struct tally_branch branch = {walk->branch, address};
        uint32_t id = edge_tally_id(walk->tally, walk->reference->images, branch);
        if (id != NO_EDGE)
            edge_tally_add(walk->tally, id, 1);
    }
    walk->branch_open = false;
    walk->counting |= address == walk->reference->count_from;
}

static void take_event(struct walk *walk, const struct pt_event *event)
{
    switch (event->type) {
    case ptev_enabled:
        arrive(walk, event->variant.enabled.ip);
        break;
    case ptev_disabled:
        if (!event->ip_suppressed && walk->counting)
            arrive(walk, event->variant.disabled.ip);
        walk->branch_open = false;
        break;
    case ptev_async_disabled:
        arrive(walk, event->variant.async_disabled.at);
        break;
    case ptev_async_branch:
        arrive(walk, event->variant.async_branch.from);
        break;
    case ptev_exec_mode:
        if (!event->ip_suppressed)
            arrive(walk, event->variant.exec_mode.ip);
        break;
    case ptev_overflow:
        walk->branch_open = false;
        walk->status.flaws |= DECODE_OVERFLOW;
        walk->status.overflows++;
        break;
    default:
        break;
    }
}

static bool is_endless(struct walk *walk, const struct pt_block *block)
{
    walk->run += block->ninsn + 1U;
    if (walk->run < ENDLESS_RUN)
        return false;
    uint64_t before = walk->run_offset;
    walk->run = 0;
    return pt_blk_get_offset(walk->decoder, &walk->run_offset) < 0 || walk->run_offset == before;
}

static int next_block(struct walk *walk)
{
    struct pt_block block;
    int status = pt_blk_next(walk->decoder, &block, sizeof block);
    // Even a block that failed begins at the right address.
    if (walk->enabled && !walk->after_direct)
        arrive(walk, block.ip);
    walk->after_direct = false;
    if (status < 0)
        return status;

    walk->branch = block.end_ip;
    if (block.ninsn && (block.iclass == ptic_cond_jump || block.iclass == ptic_return)) {
        walk->branch_open = block.iclass == ptic_cond_jump;
        walk->run = 0;
        return status;
    }
    walk->branch_open = block.ninsn && block.iclass != ptic_other &&
                        is_indirect_branch(walk->reference->images, block.end_ip);
    walk->after_direct =
        !walk->branch_open && (block.iclass == ptic_call || block.iclass == ptic_jump);
    return is_endless(walk, &block) ? ERROR_ENDLESS_LOOP : status;
}

// Decodes from the PSB at `offset` to the end, which gives 0, or to the first error.
static int walk_from(struct walk *walk, uint64_t offset)
{
    walk->branch_open = walk->after_direct = walk->enabled = false;
    int status = pt_blk_sync_set(walk->decoder, offset);
    while (status >= 0) {
        walk->enabled = !(status & pts_ip_suppressed);
        if (status & pts_event_pending) {
            struct pt_event event;
            status = pt_blk_event(walk->decoder, &event, sizeof event);
            if (status >= 0)
                take_event(walk, &event);
        } else if (status & pts_eos) {
            // Only the start of the next block is known to have been reached.
            if (walk->enabled)
                next_block(walk);
            return walk->enabled ? -pte_eos : 0;
        } else {
            status = next_block(walk);
        }
    }
    return status;
}

static void note_error(struct decode_status *status, int error, uint64_t offset)
{
    status->flaws |= DECODE_ERROR;
    if (status->errors++)
        return;
    status->first_error_offset = offset;
    status->first_error =
        error == ERROR_ENDLESS_LOOP ? "a loop that no packet ends" : pt_errstr(pt_errcode(error));
}

// libipt reports the end of the stream when asked to start at a PSB+ that nothing follows.
static bool is_bare_header(const uint8_t *psb, const uint8_t *end)
{
    const uint8_t *at = psb;
    while (packet_read(at, end).kind == PACKET_PSB) {
        at = packet_skip_status(at + PSB_SIZE, end);
        struct packet packet = packet_read(at, end);
        if (packet.kind != PACKET_PSBEND)
            return false;
        at = packet_skip_status(at + packet.size, end);
    }
    return at == end;
}

static void walk_trace(struct walk *walk, const uint8_t *trace, const uint8_t *end)
{
    int endless_loops = 0;
    for (const uint8_t *psb = trace; psb && endless_loops < ENDLESS_LOOP_LIMIT;) {
        uint64_t start = (uint64_t)(psb - trace), offset = start;
        int error = walk_from(walk, start);
        if (error == -pte_eos && !is_bare_header(psb, end))
            walk->status.flaws |= DECODE_TRUNCATED;
        if (error == 0 || error == -pte_eos)
            return;

        endless_loops += error == ERROR_ENDLESS_LOOP;
        pt_blk_get_offset(walk->decoder, &offset);
        note_error(&walk->status, error, offset);
        // The error may have been found in the first bytes of the next PSB.
        psb = packet_find_psb(offset > start + PSB_SIZE ? trace + offset - PSB_SIZE : psb + 1, end);
    }
}

struct decode_status reference_decode(struct reference *reference, const uint8_t *trace,
                                      size_t size, struct edge_tally *tally)
{
    struct walk walk = {.reference = reference, .tally = tally, .counting = !reference->count_from};
    reference->config.begin = (uint8_t *)trace;
    reference->config.end = (uint8_t *)trace + size;
    walk.decoder = pt_blk_alloc_decoder(&reference->config);

    int error = walk.decoder ? load_new_images(reference) : -pte_nomem;
    if (error >= 0)
        error = pt_blk_set_image(walk.decoder, reference->image);
    if (error >= 0)
        walk_trace(&walk, trace, trace + size);
    else
        note_error(&walk.status, error, 0);

    pt_blk_free_decoder(walk.decoder);
    if (!walk.counting)
        walk.status.flaws |= DECODE_NEVER_COUNTED;
    return walk.status;
}
