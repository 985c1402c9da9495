add_library(playground STATIC playground.c)
target_include_directories(playground PUBLIC .)
target_link_libraries(playground PUBLIC truzz_core PkgConfig::criterion)

foreach(name affinity process sandbox scratch scratch_environment seccomp)
    truzz_test(${name} SOURCES ${name}_test.c USES playground)
endforeach()

truzz_test(sandbox_guards SOURCES sandbox_guards_test.c trial.c USES playground)
target_compile_definitions(test_sandbox_guards PRIVATE
    GUEST_DIRECTORY="$<TARGET_FILE_DIR:guest_floods>")
foreach(name changes_files disturbs_process floods reaches_sockets serves_port side_doors)
    add_dependencies(test_sandbox_guards guest_${name})
endforeach()

# Root passes every permission check, so these run again as an ordinary user.
foreach(name process sandbox sandbox_guards scratch)
    add_test(NAME ${name}_unprivileged COMMAND test_${name})
    set_tests_properties(${name}_unprivileged PROPERTIES
        LABELS unit TIMEOUT 400 ENVIRONMENT TRUZZ_TEST_UNPRIVILEGED=1)
endforeach()
