truzz_module(translate
    SOURCES emit.c indirect.c instruction.c links.c relocate.c returns.c slots.c space.c trace.c
            transfers.c translator.c
    USES truzz_coverage truzz_target PkgConfig::xxhash ${ZYDIS_LIBRARY})

# The capture of operands.
target_sources(truzz_translate PRIVATE callees.c idioms.c sites.c taps.c)

# The heap checker.
target_sources(truzz_translate PRIVATE heap_checks.c heap_frames.c heap_routines.c)
