add_library(sample SHARED sample_library.c)
set_target_properties(sample PROPERTIES SOVERSION 1)
target_link_options(sample PRIVATE
    -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/sample_library.map)

foreach(linking pie no-pie static static-pie)
    add_executable(sample_${linking} sample_program.c)
    target_compile_options(sample_${linking} PRIVATE -fPIE)
    target_link_options(sample_${linking} PRIVATE -${linking})
    add_dependencies(sample sample_${linking})
endforeach()

foreach(name image modules program)
    truzz_test(${name} SOURCES ${name}_test.c USES playground)
    target_compile_definitions(test_${name} PRIVATE SAMPLES="${CMAKE_CURRENT_BINARY_DIR}")
    add_dependencies(test_${name} sample)
endforeach()
