# The heap checker, on guests that misuse the heap in every way that it knows, or only seem to.

set(as_written -fno-builtin -U_FORTIFY_SOURCE -I${PROJECT_SOURCE_DIR}/tests)
guest(heap_touches COMPILE ${as_written})
guest(heap_lifetimes COMPILE ${as_written} LINK -pthread)
guest(heap_detours COMPILE ${as_written} -fno-stack-protector)
guest(heap_silent COMPILE ${as_written})
guest(heap_stripped SOURCES heap_silent.c COMPILE ${as_written} LINK -static)
guest(heap_static SOURCES heap_touches.c COMPILE ${as_written})
set_target_properties(guest_heap_static PROPERTIES LINK_OPTIONS -static) # and not stripped

truzz_test(system_heap LABEL system SOURCES test_checker.c test_campaign.c test_frames.c
    USES system_support)
add_dependencies(test_system_heap truzz-pt guests small_object)

truzz_test(heap_reader SOURCES reader_test.c)
