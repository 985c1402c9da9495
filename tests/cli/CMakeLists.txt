truzz_test(cli
    SOURCES options_test.c tally_test.c byte_map_test.c dashboard_test.c dialogue_test.c)

guest(late_server)
truzz_test(system_commands LABEL system SOURCES test_commands.c USES system_support)
add_dependencies(test_system_commands truzz-pt guests)
