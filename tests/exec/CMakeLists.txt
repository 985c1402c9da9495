guest(shows_words)

truzz_test(system_input LABEL system SOURCES test_input.c ../archive/support.c USES system_support)
add_dependencies(test_system_input truzz-pt guest_shows_words)
