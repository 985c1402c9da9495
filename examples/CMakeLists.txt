# Builds against an installed libtruzz: cmake -S examples -B out -DCMAKE_PREFIX_PATH=PREFIX
cmake_minimum_required(VERSION 3.22)
project(truzz-examples LANGUAGES C)

if(NOT TARGET truzz::truzz)
    find_package(truzz 0.1 REQUIRED)
endif()

add_executable(small_fuzzer small_fuzzer.c)
target_link_libraries(small_fuzzer PRIVATE truzz::truzz)

add_executable(note_server note_server.c)
