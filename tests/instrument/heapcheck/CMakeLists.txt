# The heap checker, on guests that misuse the heap in every way that it knows, or only seem to.

set(as_written -fno-builtin -U_FORTIFY_SOURCE -I${PROJECT_SOURCE_DIR}/tests)
guest(heap_touches COMPILE ${as_written})
guest(heap_lifetimes COMPILE ${as_written} LINK -pthread)
guest(heap_detours COMPILE ${as_written} -fno-stack-protector)
guest(heap_silent COMPILE ${as_written})
guest(heap_absent LINK -static -nostdlib COMPILE -fno-stack-protector)
guest(heap_touches_glibc SOURCES heap_touches.c COMPILE ${as_written} LINK -static-pie)
guest(heap_lifetimes_glibc SOURCES heap_lifetimes.c COMPILE ${as_written} LINK -static)
if(MUSL_GCC)
    set(by_musl ${MUSL_GCC} ${guest_flags} ${as_written} -s -static)
    foreign_guest(heap_lifetimes_musl heap_lifetimes.c ${by_musl})
    foreign_guest(heap_never_frees heap_silent.c ${by_musl})
endif()
if(CMAKE_CXX_COMPILER)
    enable_language(CXX)
    guest(operators COMPILE ${as_written} -std=c++17 -fstack-protector-strong
        SOURCES operators.cpp)
    guest(own_operators SOURCES operators.cpp COMPILE ${as_written} -std=c++17 -DOWN_OPERATORS)
endif()

# These keep their symbols.
guest(heap_static SOURCES heap_touches.c COMPILE ${as_written})
set_target_properties(guest_heap_static PROPERTIES LINK_OPTIONS -static)
guest(own_pool COMPILE ${as_written} -O0)
guest(bounds COMPILE ${as_written} -fno-stack-protector -fno-pie)
guest(bounds_canary SOURCES bounds.c
    COMPILE ${as_written} -fstack-protector-strong -fno-omit-frame-pointer)
set_target_properties(guest_own_pool guest_bounds_canary PROPERTIES LINK_OPTIONS -pthread)
set_target_properties(guest_bounds PROPERTIES LINK_OPTIONS "-pthread;-no-pie")

truzz_test(system_heap LABEL system
    SOURCES bench.c test_bounds.c test_checker.c test_campaign.c test_frames.c
    USES system_support)
add_dependencies(test_system_heap truzz-pt guests small_object)

truzz_test(heap_reader SOURCES reader_test.c)
