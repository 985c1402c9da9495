# libtruzz: the method and the PT decoder, for other fuzzers. The program does not depend on it.

# The same objects serve both. Nothing in them can be interposed, so the program loses no speed.
foreach(part truzz_common truzz_method truzz_pt)
    set_target_properties(${part} PROPERTIES POSITION_INDEPENDENT_CODE ON)
    target_compile_options(${part} PRIVATE -fno-semantic-interposition)
endforeach()

set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
add_library(truzz SHARED pt.c version.c $<TARGET_OBJECTS:truzz_method>)
add_library(truzz::truzz ALIAS truzz)
target_link_libraries(truzz PRIVATE truzz_pt)
target_link_options(truzz PRIVATE LINKER:--version-script=${exports},--no-undefined,--as-needed)
target_include_directories(truzz INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
# SOVERSION goes up with any change to include/truzz that would break a program built before it.
set_target_properties(truzz PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0 LINK_DEPENDS ${exports})
