// Random programs take random paths through the encoder; the decoders must find those paths.
#include <stdlib.h>

#include "base/memory.h"
#include "pt/cut.h"
#include "pt/packet.h"
#include "tests/pt/fixture.h"

// The slots straddle a multiple of 2^32, so that every kind of address compression is needed.
#define SLOTS        192
#define TRACED_SLOTS 160
#define SLOT_SIZE    8
#define BASE         (0x555600000000 - 64 * SLOT_SIZE)
#define OUTSIDE      (BASE + 0x100000)

enum kind {
    PLAIN,
    CONDITIONAL,
    JUMP,
    CALL,
    JUMP_RAX,
    CALL_RAX,
    RETURN,
    SYSTEM_CALL
};

// Each slot holds one-byte nops and then one instruction. A target of SLOTS is outside the filter.
struct program {
    bool never_compresses; // its returns
    struct slot {
        enum kind kind;
        uint32_t target;
        uint64_t instruction;
    } slots[SLOTS];
    struct code_images images;
};

static uint64_t address_of(uint32_t slot)
{
    return slot < SLOTS ? BASE + slot * SLOT_SIZE : OUTSIDE;
}

static void generate(struct program *program, uint64_t *random)
{
    static const struct {
        const char *opcode;
        size_t size;
    } forms[] = {
        [PLAIN] = {"\x48\x05", 6},  [CONDITIONAL] = {"\x0f\x85", 6}, [JUMP] = {"\xe9", 5},
        [CALL] = {"\xe8", 5},       [JUMP_RAX] = {"\xff\xe0", 2},    [CALL_RAX] = {"\xff\xd0", 2},
        [RETURN] = {"\xf3\xc3", 2}, [SYSTEM_CALL] = {"\x0f\x05", 2},
    };
    uint8_t code[SLOTS * SLOT_SIZE];
    memset(code, 0x90, sizeof code);
    for (uint32_t i = 0; i < SLOTS; i++) {
        enum kind kind = random_below(random, 2) ? CONDITIONAL : random_below(random, 8);
        kind = i == SLOTS - 1 ? RETURN : kind;
        // Direct branches go forward, or else a loop of them could need no packets.
        uint32_t first = kind == CONDITIONAL ? 0 : i + 1;
        uint32_t target = first + random_below(random, SLOTS + 1 - first);
        size_t end = (size_t)(i + 1) * SLOT_SIZE, start = end - forms[kind].size;
        program->slots[i] = (struct slot){kind, target, BASE + start};
        memcpy(code + start, forms[kind].opcode, strlen(forms[kind].opcode));
        uint32_t displacement = (uint32_t)(address_of(target) - BASE - end);
        if (forms[kind].size > 4)
            memcpy(code + end - 4, &displacement, 4);
    }
    size_t traced = TRACED_SLOTS * SLOT_SIZE;
    program->never_compresses = false;
    program->images = (struct code_images){0};
    add_code(&program->images, code, 301, BASE, true); // cuts an instruction in two
    add_code(&program->images, code + 301, traced - 301, BASE + 301, true);
    add_code(&program->images, code + traced, sizeof code - traced, BASE + traced, false);
}

struct run {
    const struct program *program;
    uint64_t *random;
    struct encoder encoder;
    struct edge_tally expected;
    unsigned flaws;
    bool compresses, keeps_older_calls;
    uint32_t calls[64], call_count; // the slots that follow the youngest calls
};

// A call to the next instruction has no return.
static void note_call(struct run *run, struct slot slot, uint32_t following)
{
    if (slot.kind != CALL_RAX && (slot.kind != CALL || slot.target == following))
        return;
    if (run->call_count == COUNT_OF(run->calls))
        memmove(run->calls, run->calls + 1, --run->call_count * sizeof *run->calls);
    run->calls[run->call_count++] = following;
}

static uint32_t come_back(struct run *run)
{
    uint32_t slot = random_below(run->random, SLOTS);
    encoder_enter(&run->encoder, address_of(slot));
    return slot;
}

// Runs one slot, and returns the next.
static uint32_t run_slot(struct run *run, uint32_t at)
{
    struct slot slot = run->program->slots[at];
    bool indirect = slot.kind == JUMP_RAX || slot.kind == CALL_RAX || slot.kind == RETURN;
    bool taken = slot.kind == CONDITIONAL ? random_below(run->random, 2) : slot.kind != PLAIN;
    uint32_t next = indirect ? random_below(run->random, SLOTS + 20) : taken ? slot.target : at + 1;
    if (slot.kind == SYSTEM_CALL) {
        encoder_system_call(&run->encoder);
        encoder_enter(&run->encoder, address_of(at + 1));
        return at + 1;
    }
    if (slot.kind == RETURN && run->compresses && run->call_count && random_below(run->random, 8)) {
        encoder_conditional(&run->encoder, true);
        return run->calls[--run->call_count];
    }
    if (slot.kind == RETURN) // libipt needs a CPU that forgets the older calls too
        run->call_count = run->keeps_older_calls && run->call_count ? run->call_count - 1 : 0;
    note_call(run, slot, at + 1);
    if (next >= SLOTS) {
        encoder_leave(&run->encoder, OUTSIDE);
        return come_back(run);
    }
    if (slot.kind == CONDITIONAL)
        encoder_conditional(&run->encoder, taken);
    else if (indirect)
        encoder_indirect(&run->encoder, address_of(next));

    if (slot.kind == CONDITIONAL && !random_below(run->random, 1000)) {
        run->flaws = DECODE_OVERFLOW;
        next = random_below(run->random, SLOTS * 2);
        encoder_overflow(&run->encoder, next < SLOTS ? address_of(next) : 0);
        return next < SLOTS ? next : come_back(run);
    }
    bool edge = slot.kind == CONDITIONAL || slot.kind == JUMP_RAX || slot.kind == CALL_RAX;
    if (edge && at < TRACED_SLOTS && next < TRACED_SLOTS) {
        struct tally_branch branch = {slot.instruction, address_of(next)};
        edge_tally_add(&run->expected, edge_tally_id(&run->expected, &run->program->images, branch),
                       1);
    }
    return next;
}

// Returns the expected edges.
static char *run_program(const struct program *program, uint64_t *random, struct bytes *trace,
                         bool keeps_older_calls, unsigned *flaws)
{
    struct run run = {.program = program,
                      .random = random,
                      .compresses = random_below(random, 2) && !program->never_compresses,
                      keeps_older_calls};
    struct encoder_options options = {.psb_period = 64U << random_below(random, 6)};
    options.long_tnt = random_below(random, 2);
    encoder_begin(&run.encoder, sink_into(trace), options);
    uint32_t at = come_back(&run);
    for (uint32_t left = random_below(random, 1000); left; left--) {
        if (!random_below(random, 40)) {
            uint64_t where =
                random_below(random, 2) ? address_of(at) : program->slots[at].instruction;
            encoder_interrupt(&run.encoder, where);
            if (random_below(random, 2))
                encoder_enter(&run.encoder, where);
            else
                at = come_back(&run); // in a signal handler
        }
        at = run_slot(&run, at);
    }
    encoder_interrupt(&run.encoder, address_of(at));
    encoder_end(&run.encoder);

    *flaws = run.flaws;
    char *lines = tally_lines(&run.expected);
    edge_tally_close(&run.expected);
    return lines;
}

Test(random_program, every_decoder_finds_the_path)
{
    const struct decoder_options choices[] = {{.kind = DECODER_LIBIPT}, {0}, {.step_limit = 200}};
    for (uint64_t seed = 0; seed < 30; seed++) {
        uint64_t random = seed;
        struct program program;
        generate(&program, &random);
        struct decoder *decoders[COUNT_OF(choices)];
        for (size_t i = 0; i < COUNT_OF(choices); i++)
            decoders[i] = decoder_open(&program.images, choices[i]);
        for (int round = 0; round < 20; round++) {
            struct bytes trace = {0};
            unsigned flaws;
            bool keeps_older_calls = round % 4 == 0;
            char *lines = run_program(&program, &random, &trace, keeps_older_calls, &flaws);
            for (size_t i = keeps_older_calls ? 2 : 0; i < 2 * COUNT_OF(choices); i++)
                assert_decodes(decoders[i / 2], trace.data, trace.size, lines, flaws);
            free(lines);
            free(trace.data);
        }
        for (size_t i = 0; i < COUNT_OF(choices); i++) {
            cr_assert_eq(decoder_counters(decoders[i]).handed_over, 0, "seed %lu", seed);
            decoder_close(decoders[i]);
        }
        code_images_close(&program.images);
    }
}

struct parts {
    struct decoder *decoder;
    const struct code_images *images;
    struct edge_tally sum;
    unsigned flaws, count;
};

static void add_part(void *context, const uint8_t *part, size_t size)
{
    struct parts *parts = context;
    struct decoded_trace decoded = decode_copy(parts->decoder, part, size);
    for (uint32_t i = 0; i < decoded.edges.count; i++) {
        struct edge_hit hit = decoded.edges.hits[i];
        struct tally_branch edge = decoder_edge(parts->decoder, hit.id);
        uint32_t id = edge_tally_id(&parts->sum, parts->images, edge);
        edge_tally_add(&parts->sum, id, hit.count);
    }
    parts->flaws |= decoded.status.flaws;
    parts->count++;
}

Test(random_program, the_parts_of_a_cut_trace_add_up)
{
    unsigned cuts = 0;
    for (uint64_t seed = 0; seed < 100; seed++) {
        uint64_t random = seed;
        struct program program;
        generate(&program, &random);
        program.never_compresses = true;
        struct decoder_options options = {.kind = seed % 2 ? DECODER_LIBIPT : DECODER_FAST};
        struct parts parts = {decoder_open(&program.images, options), .images = &program.images};
        struct bytes trace = {0};
        unsigned flaws;
        char *wanted = run_program(&program, &random, &trace, false, &flaws);
        for (size_t before = 0; before != trace.size;) {
            before = trace.size;
            trace.size = trace_cut(trace.data, trace.size, add_part, &parts);
        }
        cuts += parts.count;
        add_part(&parts, trace.data, trace.size);
        char *lines = tally_lines(&parts.sum);
        cr_assert_str_eq(lines, wanted, "seed %lu", seed);
        cr_assert(parts.flaws == flaws && !decoder_counters(parts.decoder).handed_over);

        for (int round = 0; round < 20; round++) {
            damage(&trace, &random);
            cr_assert_leq(trace_cut(trace.data, trace.size, add_part, &parts), trace.size);
        }
        free(lines);
        free(wanted);
        free(trace.data);
        edge_tally_close(&parts.sum);
        decoder_close(parts.decoder);
        code_images_close(&program.images);
    }
    cr_assert_gt(cuts, 200);
}

// A cut that falls while control is outside the filter leaves a whole, shorter trace.
static bool ends_inside(const uint8_t *at, const uint8_t *end)
{
    bool inside = false;
    for (struct packet packet; (packet = packet_read(at, end)).kind; at += packet.size)
        if (packet.kind >= PACKET_TNT && packet.kind <= PACKET_TIP_PGD)
            inside = packet.kind != PACKET_TIP_PGD;
    return inside;
}

Test(random_program, damaged_traces_never_part_the_decoders)
{
    uint64_t checked = 0, flawed = 0;
    for (uint64_t seed = 0; seed < 20; seed++) {
        uint64_t random = seed;
        struct program program;
        generate(&program, &random);
        struct decoder *decoder =
            decoder_open(&program.images, (struct decoder_options){.check_period = 1});
        for (int round = 0; round < 200; round++) {
            struct bytes trace = {0};
            unsigned flaws;
            free(run_program(&program, &random, &trace, false, &flaws));
            size_t cut = random_below(&random, trace.size);
            flaws = decode_copy(decoder, trace.data, cut).status.flaws;
            cr_assert(flaws || !ends_inside(trace.data, trace.data + cut));
            damage(&trace, &random);
            decode_copy(decoder, trace.data, trace.size);
            free(trace.data);
        }
        cr_assert_eq(decoder_counters(decoder).disagreements, 0, "seed %lu", seed);
        checked += decoder_counters(decoder).checked;
        flawed += decoder_counters(decoder).flawed;
        decoder_close(decoder);
        code_images_close(&program.images);
    }
    cr_assert(checked > 200 && flawed > 2000, "%lu checked, %lu flawed", checked, flawed);
}

Test(random_program, random_packets_on_random_code_are_flagged)
{
    uint64_t random = 7;
    uint8_t code[4096];
    for (size_t i = 0; i < sizeof code; i++)
        code[i] = (uint8_t)random_below(&random, 256);
    struct code_images images = {0};
    add_code(&images, code, sizeof code, 0x1000, true);
    struct decoder *decoder = decoder_open(&images, (struct decoder_options){0});
    for (int round = 0; round < 2000; round++) {
        struct bytes trace = {0};
        struct encoder encoder;
        encoder_begin(&encoder, sink_into(&trace), (struct encoder_options){0});
        encoder_enter(&encoder, 0x1000 + random_below(&random, sizeof code));
        encoder_end(&encoder);
        for (int i = 0; i < 200; i++) {
            uint8_t byte = (uint8_t)random_below(&random, 256);
            sink_into(&trace).write(&trace, &byte, 1);
        }
        cr_assert_neq(decode_copy(decoder, trace.data, trace.size).status.flaws, 0);
        free(trace.data);
    }
    decoder_close(decoder);
    code_images_close(&images);
}
