truzz_test(features SOURCES features_test.c)
truzz_test(range_map SOURCES range_map_test.c ${PROJECT_SOURCE_DIR}/src/runtime/range_map.c)

truzz_test(system_waits LABEL system SOURCES test_waits.c USES system_support)
add_dependencies(test_system_waits truzz-pt guests)

truzz_test(system_network LABEL system SOURCES test_network.c USES system_support)
add_dependencies(test_system_network truzz-pt guests guest_talker)
