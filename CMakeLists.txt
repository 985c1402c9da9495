cmake_minimum_required(VERSION 3.22)
project(truzz-pt VERSION 0.1.0 LANGUAGES C ASM)

option(TRUZZ_SANITIZE "Build the fuzzer's side with ASan and UBSan" OFF)
option(TRUZZ_TESTS "Build the tests (needs Criterion)" ON)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_FLAGS_RELEASE "-O2 -g")
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

find_package(PkgConfig REQUIRED)
include(cmake/Modules.cmake)

add_subdirectory(src)
add_subdirectory(pt)
add_subdirectory(src/library)
add_subdirectory(bench)
add_subdirectory(examples)
add_subdirectory(packaging)

if(TRUZZ_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
