truzz_test(seeds SOURCES seeds_test.c samples_test.c sessions_test.c capture_builder.c)
target_compile_definitions(test_seeds PRIVATE
    SAMPLE_DIRECTORY="${PROJECT_SOURCE_DIR}/src/seeds/samples")
