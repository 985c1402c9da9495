#include "pt/perf/streams.h"

#include <intel-pt.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/map.h"
#include "base/memory.h"
#include "pt/packet.h"
#include "pt/reference.h"

#define NO_STREAM   MAP_ABSENT
#define OPCODE_MASK 0x1f // of a packet with an address

// Where the reading of one buffer stands.
struct source {
    const struct perf_buffer *buffer;
    struct pt_packet_decoder *decoder;
    uint64_t offset, last_address;
    bool is_synchronised;
    uint8_t mode;          // the second byte of the last MODE.Exec
    uint32_t stream;       // NO_STREAM while the CPU is not tracing
    uint64_t resumes_at;   // then: where a FUP says that it is after all; or 0
    struct perf_turn turn; // the last; its `first` follows each exec
};

struct progress {
    bool has_run, has_entered;
    uint64_t interrupted_at;
};

struct sorter {
    struct perf_streams *streams;
    struct perf_programs *programs;
    struct progress *progress; // by program
    struct map stream_ids;     // by program and buffer
};

// Bytes between the PSBs that we add, at which a decoder can go on after an error.
#define PSB_PERIOD 4096

static void put(struct perf_stream *stream, const void *bytes, size_t size)
{
    RESERVE(stream->packets, stream->capacity, stream->size + size);
    memcpy(stream->packets + stream->size, bytes, size);
    stream->size += size;
}

// In full, since the address that it was compressed against may have been left out or shifted.
static void put_address(const struct sorter *sorter, struct perf_stream *stream, uint8_t opcode,
                        uint64_t address)
{
    const struct perf_libraries *libraries = &sorter->programs->items[stream->program].libraries;
    if (libraries->has_shifts)
        address = perf_libraries_shift(libraries, address);
    put(stream, (uint8_t[]){(opcode & OPCODE_MASK) | ADDRESS_FULL << 5}, 1);
    put(stream, &address, sizeof address);
}

// The program that the turn's first one executes, or NO_PROGRAM.
static uint32_t next_program(const struct perf_programs *programs, const struct perf_turn *turn)
{
    uint32_t id = turn->last;
    while (id != turn->first && id != NO_PROGRAM && programs->items[id].previous != turn->first)
        id = programs->items[id].previous;
    return id == turn->first ? NO_PROGRAM : id;
}

// A turn mostly belongs to one program. But an exec does not end it, and neither does a switch
// straight between a process and its child, for which only the address is left to go by.
static uint32_t program_at(const struct sorter *sorter, struct perf_turn *turn, uint64_t address)
{
    const struct perf_program *programs = sorter->programs->items;
    const struct progress *progress = &sorter->progress[turn->first];
    uint32_t next = next_program(sorter->programs, turn);
    if (next != NO_PROGRAM && progress->has_run && address != progress->interrupted_at &&
        (address == programs[next].start || address == programs[next].entry))
        turn->first = next;
    if (perf_program_maps(&programs[turn->first], address))
        return turn->first;
    if (perf_program_maps(&programs[turn->last], address))
        return turn->last;
    for (uint32_t id = 0; id < sorter->programs->count; id++)
        if (perf_program_maps(&programs[id], address))
            return id;
    return turn->first;
}

// Edges count from a program's entry point, as they do in a run of ours.
static void note_arrival(struct sorter *sorter, struct perf_stream *stream, uint64_t address)
{
    struct progress *progress = &sorter->progress[stream->program];
    struct perf_program *program = &sorter->programs->items[stream->program];
    progress->has_run = true;
    if (program->libraries.has_shifts || program->libraries.has_doubts)
        perf_libraries_arrive(&program->libraries, address, progress->has_entered);
    if (progress->has_entered || address != program->entry)
        return;
    progress->has_entered = true;
    stream->count_from = address;
    for (size_t i = 0; i < sorter->streams->count; i++) {
        struct perf_stream *other = &sorter->streams->items[i];
        if (other != stream && other->program == stream->program)
            other->size = 0;
    }
}

static void enter(struct sorter *sorter, struct source *source, uint64_t address)
{
    struct perf_streams *streams = sorter->streams;
    uint32_t program = program_at(sorter, &source->turn, address);
    bool is_branch = address != sorter->progress[program].interrupted_at;
    source->resumes_at = sorter->progress[program].interrupted_at = 0;
    source->stream = map_get(&sorter->stream_ids, program, source->turn.stretch.buffer);
    if (source->stream == NO_STREAM) {
        source->stream = (uint32_t)streams->count++;
        RESERVE(streams->items, streams->capacity, streams->count);
        streams->items[source->stream].program = program;
        map_put(&sorter->stream_ids, program, source->turn.stretch.buffer, source->stream);
    }
    struct perf_stream *stream = &streams->items[source->stream];
    if (!stream->size || stream->size - stream->psb_offset >= PSB_PERIOD ||
        stream->mode != source->mode) {
        stream->psb_offset = stream->size;
        stream->mode = source->mode;
        put(stream, PSB_BYTES, PSB_SIZE);
        put(stream, (uint8_t[]){OPCODE_EXTENDED, EXTENDED_PSBEND, OPCODE_MODE, source->mode}, 4);
    }
    if (is_branch)
        note_arrival(sorter, stream, address);
    put_address(sorter, stream, OPCODE_TIP_PGE, address);
}

static void note_gap(struct sorter *sorter, struct source *source)
{
    if (source->stream != NO_STREAM)
        put(&sorter->streams->items[source->stream], (uint8_t[]){OPCODE_EXTENDED, EXTENDED_OVF}, 2);
    source->stream = NO_STREAM;
    source->resumes_at = source->last_address = 0;
}

// Gives 0 if it is suppressed.
static uint64_t expand_address(struct source *source, struct pt_packet_ip ip)
{
    if (ip.ipc == pt_ipc_suppressed)
        return 0;
    struct packet packet = {.compression = (uint8_t)ip.ipc, .payload = ip.ip};
    return source->last_address = packet_address(packet, source->last_address);
}

// A FUP that comes while the CPU is not tracing is believed only once flow follows it, which also
// covers the errata BDM70 and APL12.
static void take_flow(struct sorter *sorter, struct source *source, enum pt_packet_type type,
                      uint64_t address)
{
    if (source->stream != NO_STREAM)
        return;
    if (type == ppt_fup && !source->resumes_at)
        source->resumes_at = address;
    else if (source->resumes_at)
        enter(sorter, source, source->resumes_at);
    else
        sorter->streams->has_junk = true;
}

static void take_packet(struct sorter *sorter, struct source *source,
                        const struct pt_packet *packet)
{
    const uint8_t *bytes = source->buffer->packets + source->offset;
    enum pt_packet_type type = packet->type;
    bool has_address =
        type == ppt_tip || type == ppt_tip_pge || type == ppt_tip_pgd || type == ppt_fup;
    uint64_t address = has_address ? expand_address(source, packet->payload.ip) : 0;
    if (type == ppt_psb)
        source->resumes_at = source->last_address = 0;
    if (type == ppt_mode && packet->payload.mode.leaf == pt_mol_exec)
        source->mode = bytes[1];

    if (type == ppt_tip_pge && source->stream == NO_STREAM) {
        enter(sorter, source, address);
        return;
    }
    if (type == ppt_ovf) {
        sorter->streams->overflowed = true;
        note_gap(sorter, source);
    } else if (has_address || type == ppt_tnt_8 || type == ppt_tnt_64) {
        take_flow(sorter, source, type, address);
    }
    if (source->stream == NO_STREAM)
        return;

    struct perf_stream *stream = &sorter->streams->items[source->stream];
    if (type == ppt_tip)
        note_arrival(sorter, stream, address);
    if (address && sorter->programs->items[stream->program].libraries.has_shifts)
        put_address(sorter, stream, bytes[0], address);
    else
        put(stream, bytes, packet->size);
    if (type == ppt_fup)
        sorter->progress[stream->program].interrupted_at = address;
    else if (type == ppt_tip_pgd)
        source->stream = NO_STREAM;
}

static bool is_idle(enum pt_packet_type type)
{
    return type == ppt_pad || type == ppt_tsc || type == ppt_mtc || type == ppt_tma ||
           type == ppt_cyc || type == ppt_cbr || type == ppt_pip || type == ppt_vmcs ||
           type == ppt_mnt;
}

static void synchronise(struct sorter *sorter, struct source *source)
{
    const uint8_t *start = source->buffer->packets, *end = start + source->buffer->size;
    const uint8_t *at = start + source->offset, *psb = packet_find_psb(at, end);
    sorter->streams->has_junk |= packet_skip_status(at, psb ? psb : end) != (psb ? psb : end);
    source->offset = (uint64_t)((psb ? psb : end) - start);
    source->is_synchronised = psb && pt_pkt_sync_set(source->decoder, source->offset) >= 0;
    if (!source->is_synchronised)
        source->offset = source->buffer->size;
}

static void take_turn(struct sorter *sorter, struct source *source, struct perf_turn turn)
{
    uint64_t end = MIN(turn.stretch.end, source->buffer->size);
    bool lost = turn.stretch.lost || end < turn.stretch.end;
    source->turn = turn;
    while (source->offset < end) {
        struct pt_packet packet;
        if (!source->is_synchronised) {
            synchronise(sorter, source);
        } else if (pt_pkt_next(source->decoder, &packet, sizeof packet) <= 0 ||
                   (lost && source->offset + packet.size > end)) {
            sorter->streams->has_junk = true;
            note_gap(sorter, source);
            source->is_synchronised = false;
            source->offset++;
        } else {
            if (!is_idle(packet.type))
                take_packet(sorter, source, &packet);
            source->offset += packet.size;
        }
    }
    if (lost) {
        sorter->streams->lost = true;
        note_gap(sorter, source);
        source->is_synchronised = false;
    }
}

// Packets may be left whose record was lost. They go to the program that was there last.
static void finish(struct sorter *sorter, struct source *source, uint32_t buffer)
{
    struct perf_turn rest = {
        {buffer, source->buffer->size, false}, source->turn.last, source->turn.last};
    if (sorter->programs->count)
        take_turn(sorter, source, rest);
    sorter->streams->lost |= source->stream != NO_STREAM;
    note_gap(sorter, source);
    pt_pkt_free_decoder(source->decoder);
}

void perf_streams_open(struct perf_streams *streams, const struct perf_file *file,
                       struct perf_programs *programs)
{
    *streams = (struct perf_streams){.lost = file->lost_records};
    struct sorter sorter = {streams, programs,
                            .progress = allocate(programs->count, sizeof *sorter.progress)};
    struct source *sources = allocate(file->buffer_count, sizeof *sources);
    struct pt_config config;
    reference_configure(&config, &(struct trace_setup){.cpu = file->cpu});
    for (size_t i = 0; i < file->buffer_count; i++) {
        config.begin = file->buffers[i].packets;
        config.end = config.begin + file->buffers[i].size;
        sources[i] = (struct source){&file->buffers[i], pt_pkt_alloc_decoder(&config),
                                     .mode = MODE_64_BIT, .stream = NO_STREAM};
        if (!sources[i].decoder)
            out_of_memory();
    }
    for (size_t i = 0; i < programs->turn_count; i++)
        take_turn(&sorter, &sources[programs->turns[i].stretch.buffer], programs->turns[i]);
    for (uint32_t i = 0; i < file->buffer_count; i++)
        finish(&sorter, &sources[i], i);

    free(sources);
    free(sorter.progress);
    map_close(&sorter.stream_ids);
}

void perf_streams_close(struct perf_streams *streams)
{
    for (size_t i = 0; i < streams->count; i++)
        free(streams->items[i].packets);
    free(streams->items);
    *streams = (struct perf_streams){0};
}
