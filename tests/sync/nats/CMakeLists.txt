truzz_test(cluster SOURCES formats_test.c keys.c)

guest(locks)
guest(locks_rebuilt SOURCES locks.c COMPILE -O1)
truzz_test(system_cluster LABEL system SOURCES keys.c server.c test_login.c test_sharing.c
    USES system_support)
add_dependencies(test_system_cluster truzz-pt guest_locks guest_locks_rebuilt)
