#include "tests/pt/fixture.h"

#include <intel-pt.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "base/file.h"
#include "base/memory.h"
#include "pt/reference.h"

static void append(void *context, const uint8_t *data, size_t size)
{
    struct bytes *bytes = context;
    RESERVE(bytes->data, bytes->capacity, bytes->size + size + 1);
    memcpy(bytes->data + bytes->size, data, size);
    bytes->size += size;
}

struct byte_sink sink_into(struct bytes *bytes)
{
    return (struct byte_sink){append, bytes};
}

uint32_t random_below(uint64_t *state, size_t bound)
{
    *state = *state * 6364136223846793005 + 1442695040888963407;
    return (uint32_t)((*state >> 32) * bound >> 32);
}

void damage(struct bytes *bytes, uint64_t *random)
{
    for (uint32_t left = 1 + random_below(random, 3); left && bytes->size > 1; left--) {
        uint8_t *at = bytes->data + random_below(random, bytes->size - 1);
        size_t after = (size_t)(bytes->data + bytes->size - at) - 1;
        switch (random_below(random, 4)) {
        case 0:
            *at = (uint8_t)random_below(random, 256);
            break;
        case 1:
            *at ^= (uint8_t)(1 << random_below(random, 8));
            break;
        case 2:
            memmove(at, at + 1, after);
            bytes->size--;
            break;
        default:
            memmove(at, bytes->data + random_below(random, bytes->size - after), after % 24);
        }
    }
}

char *memory_file(const void *data, size_t size)
{
    int fd = memfd_create("test", 0);
    cr_assert(fd >= 0 && file_write_all(fd, data, size));
    return format_string("/proc/self/fd/%d", fd);
}

void add_code(struct code_images *images, const void *code, size_t size, uint64_t address,
              bool traced)
{
    char *path = memory_file(code, size);
    struct error error;
    bool ok = code_images_add_raw(images, path, 0, 0, address, traced, &error);
    free(path);
    cr_assert(ok, "%s", error.message);
}

static struct pt_packet packet_for(char *word)
{
    static const struct {
        const char *name;
        struct pt_packet packet;
    } words[] = {
        {"psb", {.type = ppt_psb}},
        {"psbend", {.type = ppt_psbend}},
        {"mode", {.type = ppt_mode, .payload.mode = {pt_mol_exec, {.exec = {.csl = 1}}}}},
        {"tsx", {.type = ppt_mode, .payload.mode = {.leaf = pt_mol_tsx}}},
        {"pad", {.type = ppt_pad}},
        {"ovf", {.type = ppt_ovf}},
        {"tsc", {.type = ppt_tsc, .payload.tsc = {0x12345678}}},
        {"mtc", {.type = ppt_mtc, .payload.mtc = {0x0d}}},
        {"tma", {.type = ppt_tma, .payload.tma = {0x2d, 0x11}}},
        {"cyc", {.type = ppt_cyc, .payload.cyc = {0x54321}}},
        {"cbr", {.type = ppt_cbr, .payload.cbr = {36}}},
        {"pip", {.type = ppt_pip, .payload.pip = {.cr3 = 0xabc000}}},
        {"tnt", {.type = ppt_tnt_8}},
        {"long", {.type = ppt_tnt_64}},
        {"tip", {.type = ppt_tip}},
        {"pge", {.type = ppt_tip_pge}},
        {"pgd", {.type = ppt_tip_pgd}},
        {"fup", {.type = ppt_fup}},
    };
    const char *name = strsep(&word, ":");
    size_t i = 0;
    while (i + 1 < COUNT_OF(words) && strcmp(words[i].name, name) != 0)
        i++;
    cr_assert_str_eq(words[i].name, name);
    struct pt_packet packet = words[i].packet;
    if (word && (packet.type == ppt_tnt_8 || packet.type == ppt_tnt_64))
        packet.payload.tnt = (struct pt_packet_tnt){(uint8_t)strlen(word), strtoull(word, NULL, 2)};
    else if (word)
        packet.payload.ip = (struct pt_packet_ip){pt_ipc_sext_48, strtoull(word, NULL, 16)};
    return packet;
}

struct bytes packets(const char *script)
{
    struct bytes bytes = {0};
    RESERVE(bytes.data, bytes.capacity, 4 * strlen(script) + 16);
    struct pt_config config = {sizeof config, bytes.data, .end = bytes.data + bytes.capacity};
    struct pt_encoder *encoder = pt_alloc_encoder(&config);
    char *words = format_string("%s", script);
    for (char *rest = words; rest && *rest;) {
        struct pt_packet packet = packet_for(strsep(&rest, " "));
        int size = pt_enc_next(encoder, &packet);
        cr_assert_gt(size, 0);
        bytes.size += (size_t)size;
    }
    free(words);
    pt_free_encoder(encoder);
    return bytes;
}

struct line {
    struct tally_branch edge;
    uint32_t hits;
};

static int compare_lines(const void *left, const void *right)
{
    const struct tally_branch *a = left, *b = right;
    if (a->from != b->from)
        return a->from < b->from ? -1 : 1;
    return (a->to > b->to) - (a->to < b->to);
}

// Frees `lines`.
static char *print_lines(struct line *lines, size_t count)
{
    qsort(lines, count, sizeof *lines, compare_lines);
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    for (size_t i = 0; i < count; i++)
        fprintf(out, "%lx %lx %u\n", lines[i].edge.from, lines[i].edge.to, lines[i].hits);
    fclose(out);
    free(lines);
    return text;
}

char *edge_lines(const struct decoder *decoder, struct edge_set edges)
{
    struct line *lines = allocate(edges.count, sizeof *lines);
    for (uint32_t i = 0; i < edges.count; i++)
        lines[i] = (struct line){decoder_edge(decoder, edges.hits[i].id), edges.hits[i].count};
    return print_lines(lines, edges.count);
}

char *tally_lines(struct edge_tally *tally)
{
    struct edge_set edges = edge_tally_take(tally);
    struct line *lines = allocate(edges.count, sizeof *lines);
    for (uint32_t i = 0; i < edges.count; i++)
        lines[i] = (struct line){tally->edges[edges.hits[i].id], edges.hits[i].count};
    return print_lines(lines, edges.count);
}

static bool opens_edge(const struct pt_insn *insn)
{
    if (insn->iclass != ptic_jump && insn->iclass != ptic_call)
        return insn->iclass == ptic_cond_jump;
    const uint8_t *opcode = insn->raw;
    while (*opcode != 0xff && *opcode != 0xe8 && *opcode != 0xe9 && *opcode != 0xeb)
        opcode++;
    return *opcode == 0xff;
}

// Where an event shows control to be, 0 if nowhere, or 1 if it says nothing.
static uint64_t address_in(const struct pt_event *event)
{
    switch (event->type) {
    case ptev_disabled:
        return event->ip_suppressed ? 0 : event->variant.disabled.ip;
    case ptev_async_disabled:
        return event->variant.async_disabled.at;
    case ptev_async_branch:
        return event->variant.async_branch.from;
    case ptev_exec_mode:
        return event->variant.exec_mode.ip;
    default:
        return event->type != ptev_overflow;
    }
}

static void tally_instructions(struct pt_insn_decoder *decoder, const struct code_images *images,
                               struct edge_tally *tally)
{
    uint64_t open = 0;
    int status = pt_insn_sync_forward(decoder);
    while (status >= 0) {
        struct pt_event event = {.type = ptev_tick};
        struct pt_insn insn = {0};
        bool is_event = status & pts_event_pending;
        status = is_event ? pt_insn_event(decoder, &event, sizeof event)
                          : pt_insn_next(decoder, &insn, sizeof insn);
        uint64_t at = is_event ? address_in(&event) : insn.ip;
        if (at == 1)
            continue;
        uint32_t id =
            open ? edge_tally_id(tally, images, (struct tally_branch){open, at}) : NO_EDGE;
        if (id != NO_EDGE)
            edge_tally_add(tally, id, 1);
        open = opens_edge(&insn) ? insn.ip : 0;
    }
    cr_assert_eq(status, -pte_eos, "%s", pt_errstr(pt_errcode(status)));
}

char *instruction_decoder_lines(const struct code_images *images, const struct trace_setup *setup,
                                const uint8_t *trace, size_t size)
{
    struct pt_config config;
    reference_configure(&config, setup);
    config.begin = (uint8_t *)trace;
    config.end = config.begin + size;
    struct pt_insn_decoder *decoder = pt_insn_alloc_decoder(&config);
    struct pt_image_section_cache *sections = pt_iscache_alloc(NULL);
    pt_iscache_set_limit(sections, UINT64_MAX);
    for (size_t i = 0; i < images->count; i++)
        cr_assert_eq(reference_load_image(pt_insn_get_image(decoder), sections, images->items[i]),
                     0);

    struct edge_tally tally = {0};
    tally_instructions(decoder, images, &tally);
    char *lines = tally_lines(&tally);
    edge_tally_close(&tally);
    pt_insn_free_decoder(decoder);
    pt_iscache_free(sections);
    return lines;
}

struct decoded_trace decode_copy(struct decoder *decoder, const uint8_t *trace, size_t size)
{
    uint8_t *copy = duplicate(trace, size);
    struct decoded_trace result = decoder_decode(decoder, copy, size);
    free(copy);
    return result;
}

void assert_decodes(struct decoder *decoder, const uint8_t *trace, size_t size, const char *lines,
                    unsigned flaws)
{
    struct decoded_trace result = decode_copy(decoder, trace, size);
    cr_assert_eq(result.status.flaws, flaws, "flaws %x, not %x: %s at %lu", result.status.flaws,
                 flaws, result.status.errors ? result.status.first_error : "no error",
                 result.status.first_error_offset);
    char *found = edge_lines(decoder, result.edges);
    cr_assert(strcmp(found, lines) == 0, "found\n%.2000s\ninstead of\n%.2000s", found, lines);
    free(found);
}
