add_test(NAME check_includes COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/test_check_includes.sh
    ${PROJECT_SOURCE_DIR}/scripts/check_includes.sh)
set_tests_properties(check_includes PROPERTIES LABELS system TIMEOUT 400)
