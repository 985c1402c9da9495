// Every address that we choose in the target's process, in rising order. They are fixed, so that
// translations hold in every worker, and a campaign repeats even where ASLR cannot be turned off.
#pragma once

#include "abi/limits.h"

#define MIB (1UL << 20)
#define GIB (1UL << 30)
#define TIB (1UL << 40)

// The low 2 GiB hold all that translated code names in a 32-bit field. A fixed-address executable
// comes first. The build reads the two images' addresses from here: see truzz_link_at.

#define DRIVER_IMAGE     0x47000000UL // the driver, where it loads a static program
#define NEAR_ARENA       0x48000000UL // position-independent modules
#define RUNTIME_IMAGE    0x70000000UL // the runtime; in a native run, the crash handler's loader
#define RUNTIME_STATE    0x70100000UL // struct guest
#define SHARED_BASE      0x71000000UL // struct shared
#define STACK_FILTER     0x7ff00000U  // the heap checker's
#define STACK_FILTER_END 0x7fff0000UL // ASan's shadow memory follows

// The rest stays high, around where the kernel would put such things.

#define HEAP_BASE  0x555555600000UL // for brk
#define HEAP_LIMIT (HEAP_BASE + TIB)

#define FAR_ARENA     0x7a0000000000UL // the modules that the near arena has no room for
#define FAR_ARENA_END (FAR_ARENA + TIB)

#define SNAPSHOT_STORE     0x7b0000000000UL // see runtime/pages.h
#define SNAPSHOT_STORE_END (SNAPSHOT_STORE + 128 * GIB)

#define STACK_TOP       0x7c0000000000UL // of the first thread
#define MAX_STACK_BYTES (256 * MIB)      // what `ulimit -s unlimited` gets

#define VDSO_COPY     0x7c0000100000UL
#define VDSO_COPY_END (VDSO_COPY + MIB)

#define INPUT_WINDOW 0x7c1000000000UL // see runtime/view.h
#define INPUT_WINDOW_END                                                                           \
    (INPUT_WINDOW + 4 * MIB) // for more, putting the input on disk costs little

#define BATCH_DATA     0x7c2000000000UL // see struct shared_batch
#define BATCH_DATA_END (BATCH_DATA + INPUT_MAX_SIZE)

#define MAPPING_ARENA     0x7d0000000000UL // see runtime/reserved.h
#define MAPPING_ARENA_END (MAPPING_ARENA + 4 * GIB)

#define SHADOW_BASE  0x7d4000000000UL // the heap checker's shadow, its blocks, and its state
#define CHECKER_SPAN (4 * GIB + MIB)

#define DEFINEDNESS_BASE 0x7d8000000000UL // that client's marks, and its state
#define DEFINEDNESS_SPAN (4 * GIB + 2 * MIB)

// With the usual 28 random bits, the kernel puts its own mappings in the 2 TiB from here on.
#define KERNELS_CHOICE 0x7e0000000000UL

_Static_assert(DRIVER_IMAGE < NEAR_ARENA && NEAR_ARENA < RUNTIME_IMAGE &&
                   RUNTIME_IMAGE < RUNTIME_STATE && RUNTIME_STATE < SHARED_BASE &&
                   SHARED_BASE < STACK_FILTER && STACK_FILTER_END <= 2 * GIB,
               "in order, and within 32 bits");
_Static_assert(HEAP_LIMIT <= FAR_ARENA, "apart");
_Static_assert(FAR_ARENA_END <= SNAPSHOT_STORE, "apart");
_Static_assert(SNAPSHOT_STORE_END < STACK_TOP - MAX_STACK_BYTES, "apart");
_Static_assert(STACK_TOP < VDSO_COPY, "apart");
_Static_assert(VDSO_COPY_END < INPUT_WINDOW, "apart");
_Static_assert(INPUT_WINDOW_END < BATCH_DATA, "apart");
_Static_assert(BATCH_DATA_END < MAPPING_ARENA, "apart");
_Static_assert(MAPPING_ARENA_END < SHADOW_BASE, "apart");
_Static_assert(SHADOW_BASE + CHECKER_SPAN < DEFINEDNESS_BASE, "apart");
_Static_assert(DEFINEDNESS_BASE + DEFINEDNESS_SPAN < KERNELS_CHOICE, "apart");
