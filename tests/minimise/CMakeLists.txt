truzz_test(minimise SOURCES cover_test.c )
truzz_test(system_minimise LABEL system SOURCES test_minimise.c USES system_support)
add_dependencies(test_system_minimise truzz-pt guests)
