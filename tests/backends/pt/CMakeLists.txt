find_package(Threads REQUIRED)

truzz_test(hardware LABEL system
    SOURCES hardware_test.c oracle_listing.c stepper.c
            ../../pt/capture/clock_as_pt.c ../../pt/capture/stand_in.c ../../pt/capture/support.c
    USES system_support Threads::Threads)
truzz_test(doctor LABEL system SOURCES doctor_test.c USES system_support)
add_dependencies(test_hardware oracle guests)
add_dependencies(test_doctor truzz-pt oracle guests)

# The live test gets a line of its own in CTest's summary, so that its skip shows there.
set_tests_properties(doctor PROPERTIES ENVIRONMENT CRITERION_TEST_PATTERN=doctor/*)
add_test(NAME trace_pt_hardware COMMAND test_doctor --filter live/pt)
set_tests_properties(trace_pt_hardware PROPERTIES
    LABELS system TIMEOUT 400 SKIP_REGULAR_EXPRESSION SKIPPED)
