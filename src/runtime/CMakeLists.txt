# The runtime lives inside the target, so it is a freestanding program of its own. Apart from the
# collection of counters, it leaves the guest's vector registers alone.
file(GLOB sources CONFIGURE_DEPENDS *.c ../instrument/*/runtime*.c)
add_executable(truzz-pt-runtime context_switch.S page_compare.S
    ../instrument/edges/collect.c ${sources})
set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS -mgeneral-regs-only)
truzz_freestanding(truzz-pt-runtime -fno-pic -fno-strict-aliasing -fcf-protection=none)
truzz_link_at(truzz-pt-runtime RUNTIME_IMAGE)
