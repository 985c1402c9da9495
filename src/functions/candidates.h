// Functions that --function might call, and their order of merit.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    MAX_SIGNATURES = 4
};

// In rising order of what the name tells the user.
enum naming {
    NAMED_BY_ADDRESS,
    NAMED_BY_SYMBOL,
    NAMED_BY_EXPORT,
};

struct candidate {
    char *name; // as --function takes it
    enum naming naming;
    char *signatures[MAX_SIGNATURES]; // argument lists, the preferred one first; then NULL
    uint64_t instructions;            // in its module, that it leads to by direct branches
    uint32_t edges;                   // through `call`; until then, those seen within the program
    uint32_t entered, left;           // as in struct observed_call; 0 for an export
    char *call;                       // for --function, once a signature has worked; or NULL
};

// A zeroed struct is an empty list.
struct candidates {
    struct candidate *items;
    size_t count, capacity;
};

// Takes over the strings.
void candidates_add(struct candidates *list, struct candidate candidate);
void candidates_close(struct candidates *list);

// Puts those that work first, then those with more edges, then with more instructions.
void candidates_sort(struct candidates *list);

// Whether it works, has more than a small part of the best one's edges, and is not much the same as
// a better one that it calls or is called by.
bool candidates_offer(const struct candidates *list, const struct candidate *candidate);

// Whether --function would read this symbol as one name.
bool candidate_name_is_plain(const char *symbol);
