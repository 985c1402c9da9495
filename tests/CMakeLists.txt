pkg_check_modules(criterion REQUIRED IMPORTED_TARGET criterion)

include(../cmake/Guests.cmake)

add_custom_target(unit_tests)
add_custom_target(system_tests)

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt */*/CMakeLists.txt)
foreach(suite IN LISTS suites)
    cmake_path(GET suite PARENT_PATH directory)
    add_subdirectory(${directory})
endforeach()
