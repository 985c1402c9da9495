// What the steps of an inference share: changed copies of the input are run, and each path is held
// against the input's own.
#pragma once

#include "fields/edit.h"
#include "fields/infer.h"

enum {
    GROWTH = 8,           // bytes that a probe inserts, which keeps any usual alignment
    NEIGHBOURHOOD = 48,   // bytes within which the fields of one header are sought
    MAX_HEADER_REST = 48, // bytes between a length and the start of its span
    FAR_AWAY = 1 << 24,   // the distance of a run that does not end
};

// The input's own run, under one executor.
struct baseline {
    uint32_t *hits; // by edge id
    size_t capacity;
    uint32_t edges;
    uint64_t branches;
};

struct response {
    uint32_t distance; // 0 if the run does all that the input's does, and nothing new
    uint64_t path;     // equal for runs with the same edges and exactly the same hit counts
    bool differs;      // in any of those
    float fitness;     // Truzz's
    struct operand_log operands; // if asked for; valid until the next probe
};

struct prober {
    struct field_oracle *oracle;
    bool is_over; // the oracle has said so; all further probes are FAR_AWAY
    struct input input;
    struct field_map *map;
    struct field_map known;       // the map as it was given
    struct baseline baselines[2]; // without operands, and with
    struct operand_log operands;  // the input's own
    uint32_t clear_distance;      // less may come from printing another number
    bool *matters;                // for each byte: a change of it, or near it, changes the path

    struct mapped_input draft; // of the next probe
    struct field_map draft_map;
};

bool prober_open(struct prober *prober, struct field_map *map, struct input input,
                 struct field_oracle *oracle);
void prober_close(struct prober *prober);

// Starts a probe from the input and the map as they are.
struct mapped_input *probe_begin(struct prober *prober);

// Inserts a copy of the bytes that come before the place, or zeros.
bool probe_grow(struct prober *prober, struct insertion insertion, bool with_zeros);

// These run the draft, with its checksums made true.
struct response probe_run(struct prober *prober);
struct response probe_run_for_operands(struct prober *prober);

// Whether a repair has taken the path most of the way back from where a damage had left it.
static inline bool restores(const struct prober *prober, uint32_t repaired, uint32_t damaged)
{
    return damaged >= prober->clear_distance && repaired * 4 < damaged;
}

// Whether it is a number, but no relation, that this inference has found, and so has not been
// tested yet.
bool is_untested(const struct prober *prober, const struct format_field *field);

// The steps, in their order. Each adds to the map.
void infer_checksums(struct prober *prober);
void infer_numbers(struct prober *prober);
void infer_chunks(struct prober *prober);
void infer_offsets(struct prober *prober);
void infer_lengths(struct prober *prober);
void infer_series(struct prober *prober);
