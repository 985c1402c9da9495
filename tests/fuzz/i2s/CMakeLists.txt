# Input-to-state replacement, FuzzFactory and GreyOne.

guest(gates SOURCES guests/gates.c)
guest(keywords SOURCES guests/keywords.c COMPILE -O2)
guest(operands_plain SOURCES guests/operands.c COMPILE -O0)
guest(operands_optimised SOURCES guests/operands.c COMPILE -O2)
guest(waypoints SOURCES guests/waypoints.c LINK -rdynamic)

truzz_test(dataflow SOURCES field_test.c goals_test.c model_test.c places_test.c ../fixture.c)
target_compile_definitions(test_dataflow PRIVATE
    GATES_GUEST="$<TARGET_FILE:guest_gates>" WAYPOINTS_GUEST="$<TARGET_FILE:guest_waypoints>")
add_dependencies(test_dataflow guest_gates guest_waypoints)

truzz_test(system_dataflow LABEL system SOURCES test_dataflow.c USES system_support)
add_dependencies(test_system_dataflow truzz-pt guests)

truzz_test(solving LABEL system SOURCES solving_test.c USES system_support)
add_dependencies(test_solving truzz-pt guest_keywords guest_operands_plain guest_operands_optimised)
