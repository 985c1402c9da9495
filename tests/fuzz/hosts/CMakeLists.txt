truzz_test(hosts SOURCES aflfast.c auto.c mopt.c neuzz.c ../fixture.c)

truzz_test(system_hosts LABEL system SOURCES test_hosts.c USES system_support)
add_dependencies(test_system_hosts truzz-pt guests)
