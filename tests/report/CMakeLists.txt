guest(report_subject SOURCES subject.c COMPILE -O1 -fno-inline LINK -rdynamic)
guest(report_subject_fixed SOURCES subject.c COMPILE -O1 -fno-inline -fno-pie LINK -rdynamic -no-pie)

truzz_test(report SOURCES timeline_test.c USES playground)

truzz_test(system_report LABEL system SOURCES test_report.c USES system_support)
target_compile_definitions(test_system_report PRIVATE
    INSPECTOR="${CMAKE_CURRENT_SOURCE_DIR}/inspector.html")
add_dependencies(test_system_report truzz-pt guests)
