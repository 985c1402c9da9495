# One process for all, since importing SciPy and matplotlib takes as long as the tests do.
add_test(NAME bench COMMAND ${CMAKE_COMMAND} -E env PYTHONPATH=${PROJECT_SOURCE_DIR}/bench
    BENCH_VALIDITY=$<TARGET_FILE:bench_validity>
    /usr/bin/python3 -B -m unittest discover --start-directory ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(bench PROPERTIES LABELS system TIMEOUT 400)
