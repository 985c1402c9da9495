# Campaigns that outlive a process: resuming, workers, other fuzzers, and their status.

guest(fragile SOURCES guests/fragile.c)
guest(fragile_fixed SOURCES guests/fragile.c COMPILE -DFIXED)
guest(hidden_bugs SOURCES guests/hidden_bugs.c)
guest(large_file SOURCES guests/large_file.c)
guest(secrets SOURCES guests/secrets.c)

truzz_test(system_campaigns LABEL system
    SOURCES config_test.c support.c test_accidents.c test_findings.c test_large_inputs.c
        test_parallel.c test_release.c test_resume.c test_status.c
    USES system_support)
target_compile_definitions(test_system_campaigns PRIVATE
    FIRST_CAMPAIGN="${CMAKE_CURRENT_SOURCE_DIR}/first_campaign"
    STORED_RELEASE="${CMAKE_CURRENT_SOURCE_DIR}/release_0_1"
    SECRETS_SOURCE="${CMAKE_CURRENT_SOURCE_DIR}/guests/secrets.c")
add_dependencies(test_system_campaigns truzz-pt guests)
