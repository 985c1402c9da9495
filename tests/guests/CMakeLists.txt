# Tiny stripped programs, one for each quirk of real ones. They are never built with sanitizers.

foreach(name
        alternate_stack changes_input closes_everything daemonises endings erratic execs
        fault_context fault_jump forks function_pointers generated_code hot_loop ignores_input
        leftover_memory leftover_process litters long_jump own_path planted_crash planted_hang
        reads_argument reads_input recursion replaces_code signal_masks spawns switch_table timers
        vdso_time vector_state vforks waits_on_socket writes_outside)
    guest(${name})
endforeach()
guest(marks_pages)
guest(notices_restore)
guest(threads LINK -pthread)
guest(three_faults LINK -pthread)
guest(own_thread LINK -pthread)

# What programs and their run-times expect of the kernel.
foreach(name
        clocks event_server futexes mappings pipes polls races scratch_files slows_down spins thread_pool
        thread_signals waits)
    guest(${name} LINK -pthread)
endforeach()

# What a sandbox must refuse.
foreach(name changes_files disturbs_process reaches_sockets serves_port side_doors)
    guest(${name})
endforeach()
guest(floods LINK -pthread)

# The habits of real programs.
foreach(name
        asks_about_input handler_exits maps_input needs_extension rewrites_text spare_resources
        vast_memory)
    guest(${name})
endforeach()
guest(delegates LINK -pthread)
guest(avx512 COMPILE -mavx512f)
guest(chance COMPILE -mrdrnd)
guest(announces LIBRARY)
guest(asks_cpu)
guest(undecodable)
guest(loads_itself)
guest(reads_unmapped)
guest(looks_again)
guest(watches_file)
guest(maps_over_text)
guest(misuses_heap COMPILE -O0)
guest(leftover_descriptions)

foreach(name
        counted_branches fills_cache indirect_operands live_flags odd_branches prefixes red_zone
        rip_relative string_operations syscall_registers untranslatable)
    guest(${name} SOURCES ${name}.S probe_main.c)
endforeach()

# Beyond the reach of 32-bit addresses, most instructions are translated differently.
foreach(name indirect_operands live_flags odd_branches prefixes rip_relative)
    guest(far_${name} SOURCES ${name}.S probe_main.c far_away.c)
endforeach()
guest(far_fault_context SOURCES fault_context.c far_away.c)

# Every way to link a program.
guest(basic_pie SOURCES basic.c COMPILE -fPIE LINK -pie)
guest(basic_fixed SOURCES basic.c COMPILE -fno-pie LINK -no-pie)
guest(basic_static SOURCES basic.c COMPILE -fno-pie LINK -static -no-pie)
guest(basic_static_pie SOURCES basic.c COMPILE -fPIE LINK -static-pie)
guest(vast_program COMPILE -fno-pie LINK -no-pie)
guest(bare COMPILE -fno-pie -ffreestanding -fno-stack-protector LINK -static -no-pie -nostdlib)

# libshared.so.1 is a link to libshared.so.1.0, which is the name that its edges carry.
guest(shared LIBRARY SOURCES library.c)
set_target_properties(guest_shared PROPERTIES VERSION 1.0 SOVERSION 1)
guest(uses_library)
target_link_libraries(guest_uses_library PRIVATE guest_shared)

guest(stuck LIBRARY SOURCES stuck_library.c)
guest(never_starts SOURCES basic.c LINK -Wl,--no-as-needed)
target_link_libraries(guest_never_starts PRIVATE guest_stuck)

guest(holds_files LIBRARY)
guest(inherits_files SOURCES basic.c LINK -Wl,--no-as-needed)
target_link_libraries(guest_inherits_files PRIVATE guest_holds_files)

guest(plugin LIBRARY SOURCES library.c)
guest(slow_plugin LIBRARY SOURCES library.c slow_start.c)
guest(aligned_plugin LIBRARY SOURCES library.c LINK -Wl,-z,max-page-size=0x200000)
foreach(plugin plugin slow_plugin aligned_plugin)
    guest(uses_${plugin} SOURCES uses_plugin.c COMPILE -DPLUGIN="lib${plugin}.so")
    target_link_libraries(guest_uses_${plugin} PRIVATE ${CMAKE_DL_LIBS})
endforeach()
guest(swaps_plugins)
set_target_properties(guest_swaps_plugins guest_uses_library guest_uses_plugin guest_uses_slow_plugin
    guest_uses_aligned_plugin PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN)

# The tests of the remaining guests skip where their compiler is missing.
include(CheckLanguage)
check_language(CXX)
if(CMAKE_CXX_COMPILER)
    enable_language(CXX)
    guest(exceptions SOURCES exceptions.cpp)
endif()

include(CheckLinkerFlag)
check_linker_flag(C -fsanitize=address HAVE_ASAN)
if(HAVE_ASAN)
    guest(overflows COMPILE -fsanitize=address LINK -fsanitize=address)
endif()

find_program(MUSL_GCC musl-gcc)
if(MUSL_GCC)
    foreign_guest(basic_musl basic.c ${MUSL_GCC} ${guest_flags} -s)
    foreign_guest(basic_musl_static basic.c ${MUSL_GCC} ${guest_flags} -s -static)
    foreign_guest(basic_musl_fixed basic.c ${MUSL_GCC} ${guest_flags} -s -no-pie)
    foreign_guest(libmusl_plugin.so library.c ${MUSL_GCC} ${guest_flags} -s -shared -fPIC)
    foreign_guest(uses_musl_plugin uses_plugin.c
        ${MUSL_GCC} ${guest_flags} -s "-DPLUGIN=\"libmusl_plugin.so\"")
endif()
find_program(GO go)
if(GO)
    foreign_guest(goroutines goroutines.go
        ${CMAKE_COMMAND} -E env GOCACHE=${CMAKE_CURRENT_BINARY_DIR}/go-cache ${GO} build)
endif()
# rustup leaves a rustc on PATH even for a user who has no toolchain.
execute_process(COMMAND rustc --version RESULT_VARIABLE rustc_status OUTPUT_QUIET ERROR_QUIET)
if(rustc_status EQUAL 0)
    foreign_guest(unwinds unwinds.rs rustc -O)
endif()
