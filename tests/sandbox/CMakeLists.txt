add_library(playground STATIC playground.c)
target_include_directories(playground PUBLIC .)
target_link_libraries(playground PUBLIC truzz_core PkgConfig::criterion)

foreach(name affinity process sandbox scratch scratch_environment seccomp)
    truzz_test(${name} SOURCES ${name}_test.c USES playground)
endforeach()
truzz_test(cores SOURCES cores_test.c ../pt/capture/support.c)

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

# These name a loader that only the test's image has.
set(image_loader -Wl,--dynamic-linker=/lib/ld-image.so)
guest(image_library LIBRARY)
guest(image_program LINK ${image_loader})
target_link_libraries(guest_image_program PRIVATE guest_image_library)
set_target_properties(guest_image_program PROPERTIES SKIP_BUILD_RPATH ON)
truzz_test(system_sysroot LABEL system SOURCES test_sysroot.c ../archive/support.c
    USES system_support)
target_compile_definitions(test_system_sysroot PRIVATE
    IMAGE_LIBRARY="$<TARGET_FILE:guest_image_library>"
    MUSL_PROGRAM="${CMAKE_CURRENT_BINARY_DIR}/image_musl")
add_dependencies(test_system_sysroot truzz-pt guest_image_program)

find_program(MUSL_GCC musl-gcc)
if(MUSL_GCC)
    set(sources image_program.c image_library.c)
    list(TRANSFORM sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
    add_custom_command(OUTPUT image_musl DEPENDS ${sources}
        COMMAND ${MUSL_GCC} ${guest_flags} ${sources} -o image_musl)
    target_sources(test_system_sysroot PRIVATE image_musl)
endif()
