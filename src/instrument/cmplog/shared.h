// Where a target that is translated with cmplog writes what it compares: records of
// two sizes, one after another. The site that a record names tells the fuzzer which size it has.
//
// Threads and children share the cmp map without a lock. They may garble a record, never overrun.
#pragma once

#include <stdint.h>

#include "abi/clients.h"
#include "abi/limits.h"

enum {
    MAX_SKIPPED_BYTES = 4096, // of two long operands, in search of a difference
    MAX_SITES = 1 << 18,      // later ones are not watched; a large program reaches a tenth of it
    CMP_MAP_BYTES = 4 << 20,  // a batch of ordinary runs fits without a hand-over
    RUN_CMP_MAP_BYTES = 3 << 19, // what is read of one run: 65,536 comparisons of integers
};

// Whole registers, or a memory operand with zeros above it.
struct value_record {
    uint32_t site, turn;
    uint64_t left, right;
};

// Of long operands, the part in which they first differ.
struct bytes_record {
    uint32_t site, turn;
    uint64_t skipped; // bytes before that part
    struct cmp_map_side {
        uint64_t address;
        uint64_t length; // as the guest gave it, or UINT64_MAX
        uint64_t readable;
        uint8_t bytes[OPERAND_MAX_BYTES];
    } left, right;
};

// Offsets into `records`.
struct cmp_map_span {
    uint32_t start, end;
};

struct cmp_map {
    uint32_t site_count;
    int32_t skipped_turns, turns_to_skip; // as in struct site_list; and what is left in this run
    struct cmp_map_span run;              // the current one's
    struct cmp_map_span runs[BATCH_MAX_INPUTS]; // of those that a worker has reported
    uint8_t turns[MAX_SITES];                   // in this run, up to OPERANDS_PER_SITE
    uint8_t muted[MAX_SITES];   // what `turns` start from: 0, or all of them for a site to ignore
    uint32_t latest[MAX_SITES]; // where an allocation's last record lies
    _Alignas(64) uint8_t records[CMP_MAP_BYTES];
};

// Translated code records integers itself. For the rest it leaves the cache, with a request
// in GS_TARGET.
enum cmp_map_action {
    RECORD_VALUE,      // of `left`
    RECORD_VECTOR,     // the halves of the XMM register `left`, as two values
    RECORD_SIZE,       // `left` times `right`
    RECORD_BYTES,      // those that `left` and `right` point to
    RECORD_STRING,     // likewise, up to a NUL
    RECORD_WIDE_BYTES, // these two count in wchar_t
    RECORD_WIDE_STRING,
    RECORD_STRING_OBJECT, // a string, but `left` points to the pointer
};

union cmp_map_request {
    struct {
        uint32_t site : 24, action : 8;
        uint8_t left, right, left_length, right_length; // registers by encoding, or NO_REGISTER
    };
    uint64_t word;
};

FITS_CLIENT_MEMORY(cmplog, struct cmp_map);
_Static_assert(sizeof(union cmp_map_request) == sizeof(uint64_t), "GS_TARGET holds a request");
_Static_assert(sizeof(struct value_record) == 24 && sizeof(struct bytes_record) == 128, "records");
_Static_assert(OPERANDS_PER_SITE <= INT8_MAX, "translated code compares turns with one byte");
