// How many edges a coverage map hides, by putting them in a slot that another edge has.
#pragma once

#include <stddef.h>
#include <stdint.h>

enum collision_basis {
    COLLISIONS_IMPOSSIBLE, // there is no map: edges are told apart by their addresses
    COLLISIONS_INFERRED,   // the map's size shows that each edge was given a slot of its own
    COLLISIONS_ESTIMATED,  // edges are hashed into the map
};

struct collisions {
    enum collision_basis basis;
    double hidden;            // NAN if the map is full, for then it could hide any number
    double hidden_if_classic; // estimated, had the same edges been hashed into AFL's 65,536 slots
};

// For a back end that saw this many edges, through a map of `map_size` slots or without one (0).
// The estimates take the hash to be uniform.
struct collisions collisions_of(size_t seen, uint32_t map_size);
