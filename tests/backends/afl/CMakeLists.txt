# Programs built with afl-cc, and AFL++'s own tools on our directories.

guest(afl_own_server SOURCES guests/own_server.c)
guest(afl_own_loop SOURCES guests/own_server.c COMPILE -DLOOP)
guest(afl_stock SOURCES guests/compiled.c)

# afl_guest(NAME COMPILER [SOURCE file] [ENV setting...] [FLAGS flag...]). If this machine's AFL++
# cannot build it, the file is missing and its tests skip.
function(afl_guest name compiler)
    cmake_parse_arguments(PARSE_ARGV 2 arg "" "SOURCE" "ENV;FLAGS")
    if(NOT arg_SOURCE)
        set(arg_SOURCE guests/compiled.c)
    endif()
    find_program(${compiler}_path ${compiler})
    if(NOT ${compiler}_path)
        return()
    endif()
    set(program ${PROJECT_BINARY_DIR}/tests/guests/${name})
    add_custom_command(OUTPUT ${name}.tried
        COMMAND ${CMAKE_COMMAND} -E rm -f ${program}
        COMMAND ${CMAKE_COMMAND} -E env AFL_QUIET=1 ${arg_ENV} ${${compiler}_path} -w ${arg_FLAGS}
                ${CMAKE_CURRENT_SOURCE_DIR}/${arg_SOURCE} -o ${program} || true
        COMMAND ${CMAKE_COMMAND} -E touch ${name}.tried
        DEPENDS ${arg_SOURCE} guests/parser.h)
    add_custom_target(guest_${name} DEPENDS ${name}.tried)
    add_dependencies(guests guest_${name})
endfunction()

file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/tests/guests)
afl_guest(afl_plain afl-clang-fast)
afl_guest(afl_classic afl-clang-fast ENV AFL_LLVM_INSTRUMENT=CLASSIC)
afl_guest(afl_persistent afl-clang-fast FLAGS -DPERSISTENT)
afl_guest(afl_harness afl-clang-fast FLAGS -DHARNESS -fsanitize=fuzzer)
afl_guest(afl_stopping_driver afl-clang-fast FLAGS -DSTOPPING_DRIVER)
afl_guest(afl_asan afl-clang-fast ENV AFL_USE_ASAN=1)
afl_guest(afl_lto afl-clang-lto)
afl_guest(afl_talker afl-clang-fast SOURCE ../native/talker.c)

truzz_test(afl SOURCES hello_test.c map_test.c)
truzz_test(system_afl LABEL system SOURCES test_tools.c test_trace.c
    USES system_support)
add_dependencies(test_system_afl truzz-pt guests)
