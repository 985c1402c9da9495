guest(talker)

truzz_test(native SOURCES native_test.c sessions_test.c USES playground)
target_compile_definitions(test_native PRIVATE TALKER_PATH="$<TARGET_FILE:guest_talker>")
add_dependencies(test_native guest_talker)

# Root passes every permission check, so it runs again as an ordinary user.
add_test(NAME native_unprivileged COMMAND test_native)
set_tests_properties(native_unprivileged PROPERTIES
    LABELS unit TIMEOUT 400 ENVIRONMENT TRUZZ_TEST_UNPRIVILEGED=1)

truzz_test(system_real_sockets LABEL system SOURCES test_real_sockets.c ../../archive/support.c
    USES system_support)
add_dependencies(test_system_real_sockets truzz-pt guest_talker)
if(TARGET guest_afl_talker)
    add_dependencies(test_system_real_sockets guest_afl_talker)
endif()
