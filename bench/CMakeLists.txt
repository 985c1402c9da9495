add_executable(bench_decoders decoders.c ${PROJECT_SOURCE_DIR}/tests/pt/raw_set.c)
target_link_libraries(bench_decoders PRIVATE truzz_pt)

add_executable(bench_both_decoders both_decoders.c)
target_link_libraries(bench_both_decoders PRIVATE truzz_pt)

add_executable(bench_replay replay.c)
target_link_libraries(bench_replay PRIVATE truzz_core)
set_target_properties(bench_replay PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

file(GLOB validity CONFIGURE_DEPENDS validity/*.c)
add_executable(bench_validity ${validity})
target_link_libraries(bench_validity PRIVATE truzz_core)
set_target_properties(bench_validity PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
