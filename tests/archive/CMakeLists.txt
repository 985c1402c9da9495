guest(replay_moody SOURCES moody.c)
guest(replay_preloaded LIBRARY SOURCES preloaded.c)

truzz_test(system_replay LABEL system
    SOURCES support.c test_environment.c test_omissions.c test_secrets.c test_stored_options.c
    USES system_support)
target_compile_definitions(test_system_replay PRIVATE
    PRELOADED="$<TARGET_FILE:guest_replay_preloaded>")
add_dependencies(test_system_replay truzz-pt guest_replay_moody guest_replay_preloaded)

truzz_test(archive SOURCES archive_test.c USES playground)
