# Uses of uninitialised memory, in one guest as four builds make it.

set(faulty -Wno-maybe-uninitialized -Wno-uninitialized -U_FORTIFY_SOURCE
    -I${PROJECT_SOURCE_DIR}/tests)
guest(uninit_stories SOURCES guests/uninit_stories.c COMPILE ${faulty} -O2 LINK -pthread)
guest(uninit_avx2 SOURCES guests/uninit_stories.c COMPILE ${faulty} -O3 -march=haswell -mno-fma
    LINK -pthread)
guest(uninit_static SOURCES guests/uninit_stories.c COMPILE ${faulty} -O2 LINK -static)
guest(uninit_plain SOURCES guests/uninit_stories.c COMPILE ${faulty} -O0)
set_target_properties(guest_uninit_plain PROPERTIES LINK_OPTIONS -pthread) # and not stripped

truzz_test(system_uninit LABEL system SOURCES test_uses.c ../heapcheck/bench.c
    USES system_support)
add_dependencies(test_system_uninit truzz-pt guest_uninit_stories guest_uninit_avx2
    guest_uninit_static guest_uninit_plain)
