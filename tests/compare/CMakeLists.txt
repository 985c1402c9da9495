truzz_test(compare SOURCES statistics_test.c)
truzz_test(system_compare LABEL system SOURCES test_compare.c USES system_support)
add_dependencies(test_system_compare truzz-pt guests)
