# Code whose shape is known instruction by instruction, with its symbols and without.
foreach(name shapes shapes_stripped)
    add_executable(${name} shapes.S)
    target_link_options(${name} PRIVATE -no-pie)
endforeach()
target_link_options(shapes_stripped PRIVATE -s)

truzz_test(cfg SOURCES cfg_test.c ../../fuzz/schedulers/unreached_test.c reach_test.c sample.c
    difference_test.c USES playground)
target_compile_definitions(test_cfg PRIVATE SAMPLES="${CMAKE_CURRENT_BINARY_DIR}")
add_dependencies(test_cfg shapes shapes_stripped)

# One program before and after a patch, each with its symbols and without.
foreach(age older newer)
    foreach(kind pie no-pie)
        foreach(name ${age}_${kind} ${age}_${kind}_stripped)
            add_executable(${name} patched.c)
            target_compile_options(${name} PRIVATE -O2 -f${kind} -UNDEBUG -fno-sanitize=all
                $<$<STREQUAL:${age},newer>:-DPATCHED>)
            target_link_options(${name} PRIVATE -${kind} -fno-sanitize=all)
            add_dependencies(test_cfg ${name})
        endforeach()
        target_link_options(${age}_${kind}_stripped PRIVATE -s)
    endforeach()
endforeach()
