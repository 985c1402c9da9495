truzz_test(fields SOURCES checksum_test.c edit_test.c infer_test.c mutation_test.c sample.c)

guest(nested SOURCES nested.c)
target_link_libraries(guest_nested PRIVATE z)

truzz_test(fields_system LABEL system SOURCES test_formats.c test_mutation.c USES system_support)
target_compile_definitions(test_fields_system PRIVATE SAMPLES="${PROJECT_SOURCE_DIR}/src/seeds/samples")
add_dependencies(test_fields_system truzz-pt guest_nested)
