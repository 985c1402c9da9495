guest(five_bugs SOURCES guests/five_bugs.c)

# Unlike other guests, such a one keeps its symbols and lines.
function(debug_guest name source)
    guest(${name} SOURCES guests/${source} COMPILE ${ARGN} -g)
    set_target_properties(guest_${name} PROPERTIES LINK_OPTIONS "")
endfunction()

set(mishap_flags -fstack-protector-strong -UNDEBUG)
debug_guest(mishaps mishaps.c ${mishap_flags})
guest(mishaps_static SOURCES guests/mishaps.c COMPILE ${mishap_flags} LINK -static)

set(unprotected -fno-stack-protector -U_FORTIFY_SOURCE -Wno-stringop-overflow -Wno-use-after-free)
debug_guest(helpers_plain helpers.c ${unprotected} -O0)
debug_guest(helpers_inlined helpers.c ${unprotected} -DHELPER=inline)
guest(helpers SOURCES guests/helpers.c COMPILE ${unprotected})
guest(helpers_static SOURCES guests/helpers.c COMPILE ${unprotected} LINK -static)
debug_guest(hoards hoards.c)
debug_guest(stalls stalls.c)
guest(stalls_static SOURCES guests/stalls.c LINK -static)
set(careless -O0 -U_FORTIFY_SOURCE -Wno-use-after-free -Wno-stringop-overflow)
debug_guest(two_faults two_faults.c ${careless} -Wno-maybe-uninitialized)
debug_guest(suspects suspects.c ${careless})
debug_guest(suspects_static suspects.c ${careless})
target_link_options(guest_suspects_static PRIVATE -static)
guest(suspects_library LIBRARY SOURCES guests/suspects.c COMPILE ${careless})
set_target_properties(guest_suspects_library PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/guests)
foreach(version 1 2 3)
    guest(releases_${version} SOURCES guests/releases.c COMPILE -DVERSION=${version})
endforeach()

# built_by(NAME SOURCE COMMAND...). Their tests skip where the compiler is missing.
function(built_by name source)
    set(output ${PROJECT_BINARY_DIR}/tests/guests/${name})
    add_custom_command(OUTPUT ${output} DEPENDS guests/${source}
        COMMAND ${ARGN} -o ${output} ${CMAKE_CURRENT_SOURCE_DIR}/guests/${source})
    add_custom_target(guest_${name} ALL DEPENDS ${output})
    add_dependencies(guests guest_${name})
endfunction()

find_program(GO go)
if(GO)
    built_by(go_panics go_panics.go ${CMAKE_COMMAND} -E env
        GOCACHE=${PROJECT_BINARY_DIR}/tests/guests/go-cache ${GO} build -ldflags=-s)
endif()
execute_process(COMMAND rustc --version RESULT_VARIABLE rustc_status OUTPUT_QUIET ERROR_QUIET)
if(rustc_status EQUAL 0)
    set(rustc rustc -O -C overflow-checks=on -C strip=symbols)
    built_by(rust_panics rust_panics.rs ${rustc})
    built_by(rust_aborts rust_panics.rs ${rustc} -C panic=abort)
endif()

truzz_test(triage SOURCES baseline_test.c causes_test.c crashed_process_test.c messages_test.c shrink_test.c
    USES playground)

truzz_test(system_triage LABEL system
    SOURCES bugs.c test_baseline.c test_cores.c test_endings.c test_grouping.c test_hangs.c test_triage.c
    USES system_support)
add_dependencies(test_system_triage truzz-pt guests)
