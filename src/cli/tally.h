// Hit counts summed over runs, and printed by module and address.
#pragma once

#include <stdio.h>

#include "coverage/edge_set.h"
#include "coverage/edge_table.h"
#include "model/modules.h"

// A zeroed struct is an empty tally.
struct tally {
    uint64_t *hits; // by edge id
    size_t capacity;
};

void tally_add(struct tally *tally, struct edge_set edges);
void tally_close(struct tally *tally);

struct tally_place {
    const char *module; // printable; empty for a bare address
    uint64_t address;
};

struct tally_line {
    struct tally_place from, to;
    uint64_t hits;
};

// One line per edge, `readelf+0x1a2b readelf+0x1a40 3`, sorted by source and then by destination.
void tally_print_lines(struct tally_line *lines, size_t count, FILE *out);
void tally_print(const struct tally *tally, const struct edge_table *edges,
                 const struct module_list *modules, FILE *out);
// Likewise for --trace afl, with the slot in both places: `afl-map+0x7b afl-map+0x7b 3`.
void tally_print_slots(const struct tally *tally, const struct edge_table *edges, FILE *out);
