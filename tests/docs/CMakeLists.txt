add_test(NAME docs_links COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_links.sh ${PROJECT_SOURCE_DIR})
add_test(NAME docs_options COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_options.sh
    $<TARGET_FILE:truzz-pt> ${PROJECT_SOURCE_DIR}/docs/reference.md)
set_tests_properties(docs_links docs_options PROPERTIES LABELS system TIMEOUT 400)
add_dependencies(system_tests truzz-pt)
