# Fuzzing behind deflate, zlib, gzip and base64.

guest(layered SOURCES guests/layered.c)
target_link_libraries(guest_layered PRIVATE z)

truzz_test(layers SOURCES layers_test.c)
target_compile_definitions(test_layers PRIVATE SAMPLES="${PROJECT_SOURCE_DIR}/src/seeds/samples")

truzz_test(system_layers LABEL system SOURCES test_layers.c USES system_support)
add_dependencies(test_system_layers truzz-pt guest_layered)
