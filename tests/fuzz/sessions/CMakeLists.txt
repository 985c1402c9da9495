# Campaigns whose inputs are sessions.

guest(login SOURCES guests/login.c)

truzz_test(sessions SOURCES framing_test.c mutation_test.c ../fixture.c)

truzz_test(system_sessions LABEL system SOURCES test_sessions.c ../../seeds/capture_builder.c
    USES system_support)
add_dependencies(test_system_sessions truzz-pt guest_login)
