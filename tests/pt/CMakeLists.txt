truzz_test(pt
    SOURCES decoder_test.c encoder_test.c images_test.c random_program_test.c trace_file_test.c fixture.c)

truzz_test(pt_recorded SOURCES hardware_test.c raw_set.c fixture.c)
target_compile_definitions(test_pt_recorded PRIVATE
    HARDWARE_TRACES="${PROJECT_SOURCE_DIR}/../shared/pt-traces")
