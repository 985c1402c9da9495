guest(shared_cases SOURCES guests/shared_cases.c COMPILE -O2 -fPIE LINK -pie)

truzz_test(system_cases LABEL system SOURCES test_cases.c USES system_support)
add_dependencies(test_system_cases truzz-pt guest_shared_cases)
