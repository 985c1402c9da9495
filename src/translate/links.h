// How one piece of translated code finds the next: points, exits, and direct branches.
#pragma once

#include "translate/translator.h"

// Records that the next hot instruction is a point, and gives its index.
uint32_t links_add_point(struct translator *translator, uint64_t guest, uint32_t marked,
                         unsigned borrowed);
// Where the guest's `address` has been translated, or NULL.
const struct point *links_find(const struct translator *translator, uint64_t address);
// Where a branch to `target` may go directly, having nothing to count or to mark; or 0.
uint32_t links_shortcut(const struct translator *translator, uint64_t target, uint32_t slot,
                        uint32_t marked);

// Ends the cold stub that starts at `exit.stub`, by leaving the cache.
void links_add_exit(struct translator *translator, struct exit exit);

// If the exit's branch is the last code, takes the jump away, so that its destination can follow.
bool links_reopen(struct translator *translator, size_t index);

// Emits the displacement of a branch to the guest's `target` that counts `slot` on the way.
void links_emit_displacement(struct translator *translator, uint64_t target, uint32_t slot,
                             uint32_t marked);
// Emits a jump to the guest's `target`.
void links_emit_jump(struct translator *translator, uint64_t target, uint32_t marked);
// Emits the count of an edge that goes to `target`.
void links_emit_count(struct translator *translator, uint32_t slot, uint64_t target,
                      uint32_t *marked);
