# Input-to-state replacement, FuzzFactory and GreyOne.

guest(gates SOURCES guests/gates.c)
guest(waypoints SOURCES guests/waypoints.c LINK -rdynamic)

truzz_test(dataflow SOURCES field_test.c goals_test.c model_test.c places_test.c ../fixture.c)
target_compile_definitions(test_dataflow PRIVATE
    GATES_GUEST="$<TARGET_FILE:guest_gates>" WAYPOINTS_GUEST="$<TARGET_FILE:guest_waypoints>")
add_dependencies(test_dataflow guest_gates guest_waypoints)

truzz_test(system_dataflow LABEL system SOURCES test_dataflow.c USES system_support)
add_dependencies(test_system_dataflow truzz-pt guests)
