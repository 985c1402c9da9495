find_package(Threads REQUIRED)

truzz_test(capture
    SOURCES capture_test.c filter_plan_test.c pmu_test.c ring_test.c stand_in.c support.c
            survey_test.c
    USES Threads::Threads)
truzz_test(capture_live
    SOURCES clock_as_pt.c live_test.c support.c
    USES Threads::Threads)

# Its two tests skip for different reasons, so CTest lists each on a line of its own.
add_test(NAME capture_hardware COMMAND test_capture_live --filter live/hardware)
set_tests_properties(capture_hardware PROPERTIES LABELS unit TIMEOUT 400)
set_tests_properties(capture_live PROPERTIES ENVIRONMENT CRITERION_TEST_PATTERN=live/kernel)
set_tests_properties(capture_live capture_hardware PROPERTIES SKIP_REGULAR_EXPRESSION SKIPPED)
