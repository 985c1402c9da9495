# Code whose shape is known instruction by instruction, with its symbols and without.
foreach(name shapes shapes_stripped)
    add_executable(${name} shapes.S)
    target_link_options(${name} PRIVATE -no-pie)
endforeach()
target_link_options(shapes_stripped PRIVATE -s)

truzz_test(cfg SOURCES cfg_test.c ../../fuzz/schedulers/unreached_test.c reach_test.c sample.c
    USES playground)
target_compile_definitions(test_cfg PRIVATE SAMPLES="${CMAKE_CURRENT_BINARY_DIR}")
add_dependencies(test_cfg shapes shapes_stripped)
