guest(report_subject SOURCES subject.c COMPILE -O1 -fno-inline LINK -rdynamic)
guest(report_subject_fixed SOURCES subject.c COMPILE -O1 -fno-inline -fno-pie LINK -rdynamic -no-pie)

truzz_test(report SOURCES timeline_test.c USES playground)

truzz_test(system_report LABEL system SOURCES test_report.c USES system_support)
target_compile_definitions(test_system_report PRIVATE
    INSPECTOR="${CMAKE_CURRENT_SOURCE_DIR}/inspector.html")
add_dependencies(test_system_report truzz-pt guests)

guest(hashed)
guest(covered COMPILE -fstack-protector-all)
set_target_properties(guest_covered PROPERTIES LINK_OPTIONS "")
guest(covered_stripped SOURCES covered.c)
guest(chunks_older LIBRARY SOURCES chunks.c LINK -Wl,-soname,libchunks.so)
set_target_properties(guest_chunks_older PROPERTIES NO_SONAME ON)
guest(chunks_newer LIBRARY SOURCES chunks.c COMPILE -DPATCHED)
set_target_properties(guest_chunks_newer PROPERTIES OUTPUT_NAME chunks)
guest(chunks COMPILE -DPROGRAM)
target_link_libraries(guest_chunks PRIVATE guest_chunks_newer)

truzz_test(system_changes LABEL system SOURCES test_changes.c USES system_support)
target_compile_definitions(test_system_changes PRIVATE OLDER="$<TARGET_FILE:guest_chunks_older>")
add_dependencies(test_system_changes truzz-pt guests)
