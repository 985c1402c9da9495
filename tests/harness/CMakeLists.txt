# Libraries and single functions as targets.

# harness_guest(NAME COMPILER SOURCES file... [FLAGS flag...] [AFTER guest] [OPTIONAL]) keeps its
# symbols. An optional one is missing if this machine cannot build it, and then its tests skip.
add_custom_target(harness_guests)
function(harness_guest name compiler)
    cmake_parse_arguments(PARSE_ARGV 2 arg OPTIONAL AFTER "SOURCES;FLAGS")
    list(TRANSFORM arg_SOURCES PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/guests/)
    if(arg_OPTIONAL)
        set(otherwise || true)
    endif()
    add_custom_command(OUTPUT ${name}.tried
        COMMAND ${CMAKE_COMMAND} -E rm -f ${name}
        COMMAND ${CMAKE_COMMAND} -E env AFL_QUIET=1 ${compiler} ${guest_flags} ${arg_SOURCES}
                ${arg_FLAGS} -o ${name} ${otherwise}
        COMMAND ${CMAKE_COMMAND} -E touch ${name}.tried
        DEPENDS ${arg_SOURCES} guests/functions.h ${arg_AFTER})
    target_sources(harness_guests PRIVATE ${name}.tried)
endfunction()

set(cc ${CMAKE_C_COMPILER})
set(shared -shared -fPIC)
set(harness SOURCES fuzz_target.c FLAGS)
harness_guest(target.so ${cc} ${harness} ${shared})
harness_guest(target_asan.so gcc OPTIONAL ${harness} ${shared} -fsanitize=address)
harness_guest(target_clang_asan.so clang OPTIONAL ${harness} ${shared} -fsanitize=address)
harness_guest(target_sancov.so clang OPTIONAL ${harness} ${shared} -fsanitize=fuzzer-no-link)
harness_guest(target_musl.so musl-gcc OPTIONAL ${harness} ${shared})
harness_guest(target_afl.so afl-clang-fast OPTIONAL ${harness} ${shared})
harness_guest(libfuzzer clang OPTIONAL ${harness} -fsanitize=fuzzer)
harness_guest(libfuzzer_plain clang OPTIONAL ${harness} -fsanitize=fuzzer -DNO_INITIALIZE -no-pie)
execute_process(COMMAND clang -print-file-name=libclang_rt.fuzzer_no_main-x86_64.a
    OUTPUT_VARIABLE libfuzzer OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
harness_guest(libfuzzer_own_main clang OPTIONAL ${harness} -DOWN_MAIN ${libfuzzer} -lstdc++ -lm)
harness_guest(libfuzzer_asan clang OPTIONAL ${harness} -fsanitize=fuzzer,address)
harness_guest(libfuzzer_msan clang OPTIONAL ${harness} -fsanitize=fuzzer,memory)
harness_guest(afl_driver afl-clang-fast OPTIONAL ${harness} -fsanitize=fuzzer)
harness_guest(afl_driver_asan afl-clang-fast OPTIONAL ${harness} -fsanitize=fuzzer
    -fsanitize=address)

harness_guest(own_mutators.so ${cc} SOURCES own_mutators.c FLAGS ${shared})
harness_guest(own_mutators clang OPTIONAL SOURCES own_mutators.c FLAGS -fsanitize=fuzzer)

set(program SOURCES program.c functions.c FLAGS)
harness_guest(libfunctions.so ${cc} SOURCES functions.c FLAGS ${shared})
harness_guest(uses_functions ${cc} SOURCES program.c AFTER libfunctions.so.tried
    FLAGS -L. -lfunctions -Wl,-rpath,'$$ORIGIN')
harness_guest(pie ${cc} ${program} -fPIE -pie)
harness_guest(fixed ${cc} ${program} -no-pie)
harness_guest(static ${cc} ${program} -static)
harness_guest(static_pie ${cc} ${program} -fPIE -static-pie)
harness_guest(musl musl-gcc OPTIONAL ${program})
harness_guest(musl_static musl-gcc OPTIONAL ${program} -static)
harness_guest(own_start ${cc} SOURCES functions.c FLAGS -nostartfiles -Wl,-e,show)

harness_guest(classes.so g++ OPTIONAL SOURCES classes.cpp FLAGS ${shared})
harness_guest(second.o ${cc} SOURCES names.c FLAGS -c -fPIC -DSECOND)
harness_guest(names.so ${cc} SOURCES names.c AFTER second.o.tried FLAGS ${shared} second.o)

truzz_test(harness SOURCES lookup_test.c signature_test.c support.c)
truzz_test(system_harness LABEL system
    SOURCES support.c system.c test_calls.c test_fuzz_targets.c test_kept_arguments.c
            test_mutators.c test_refusals.c test_tracing.c ../backends/pt/stepper.c
            ../pt/capture/stand_in.c ../pt/capture/support.c
    USES system_support pthread)
add_dependencies(test_system_harness truzz-pt)
foreach(suite test_harness test_system_harness)
    add_dependencies(${suite} harness_guests)
    target_compile_definitions(${suite} PRIVATE HARNESS_GUESTS="${CMAKE_CURRENT_BINARY_DIR}")
endforeach()
