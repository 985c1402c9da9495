# The runtime lives inside the target, so it is a freestanding program of its own. Apart from the
# harvest, it leaves the guest's vector registers alone.
set(sources
    bare.c clock.c delivery.c descriptors.c exec.c
    fuzzer.c input.c loader.c lookups.c maps.c memory.c native.c pages.c paths.c
    promises.c recorder.c server.c signals.c start.c syscalls.c tasks.c thread.c view.c
    waits.c worker.c)
list(APPEND sources cpu.c features.c inherited.c locks.c undecoded.c)
list(APPEND sources heap.c heap_allocation.c heap_arena.c heap_frames.c heap_report.c heap_strings.c)
add_executable(truzz-pt-runtime border.S harvest.c ${sources})
set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS -mgeneral-regs-only)
target_include_directories(truzz-pt-runtime PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(truzz-pt-runtime PRIVATE _GNU_SOURCE)
target_compile_options(truzz-pt-runtime PRIVATE ${TRUZZ_WARNINGS} -O2 -U_FORTIFY_SOURCE
    -ffreestanding -fno-pic -fno-stack-protector -fno-strict-aliasing -fcf-protection=none)
target_link_options(truzz-pt-runtime PRIVATE
    -static -no-pie -nostdlib -Wl,-Ttext-segment=0x70000000)

# The fuzzer's side: the runtime as bytes, so that one file is the whole product, and what both
# sides compile.
truzz_module(runtime SOURCES embed.S features.c harvest.c)
set_source_files_properties(embed.S PROPERTIES
    COMPILE_DEFINITIONS RUNTIME_FILE="${CMAKE_CURRENT_BINARY_DIR}/truzz-pt-runtime"
    OBJECT_DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/truzz-pt-runtime)
add_dependencies(truzz_runtime truzz-pt-runtime)
