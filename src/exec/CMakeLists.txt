# Confined processes are a library of their own, for the unit tests.
file(GLOB process CONFIGURE_DEPENDS process/*.c)
truzz_module(process SOURCES native.c ${process} USES truzz_base PkgConfig::xxhash)

file(GLOB executors CONFIGURE_DEPENDS *.c afl/*.c pt/*.c)
list(FILTER executors EXCLUDE REGEX "/(native|self_test_guest).c$")
truzz_module(exec SOURCES ${executors} self_test_embed.S
    USES truzz_process truzz_pt truzz_pt_capture truzz_runtime truzz_translate truzz_witness)

# The built-in program that checks --trace pt.
add_executable(truzz-pt-self-test self_test_guest.c)
target_include_directories(truzz-pt-self-test PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(truzz-pt-self-test PRIVATE _GNU_SOURCE)
target_compile_options(truzz-pt-self-test PRIVATE ${TRUZZ_WARNINGS} -O2 -g0 -U_FORTIFY_SOURCE
    -ffreestanding -fno-pic -fno-stack-protector)
target_link_options(truzz-pt-self-test PRIVATE -s -static -no-pie -nostdlib -Wl,-e,guest_start)
set_source_files_properties(self_test_embed.S PROPERTIES
    COMPILE_DEFINITIONS GUEST_FILE="${CMAKE_CURRENT_BINARY_DIR}/truzz-pt-self-test"
    OBJECT_DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/truzz-pt-self-test)
add_dependencies(truzz_exec truzz-pt-self-test)
