# How a test declares a program to run the product on.

add_custom_target(guests)
set(guest_flags -O2 -g0 -D_GNU_SOURCE -Wall -Wextra -Wconversion -Wno-unused-parameter -Werror)

# guest(NAME [LIBRARY] [SOURCES file...] [COMPILE flag...] [LINK flag...]); NAME.c by default.
function(guest name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "LIBRARY" "" "SOURCES;COMPILE;LINK")
    if(NOT arg_SOURCES)
        set(arg_SOURCES ${name}.c)
    endif()
    if(arg_LIBRARY)
        add_library(guest_${name} SHARED ${arg_SOURCES})
    else()
        add_executable(guest_${name} ${arg_SOURCES})
    endif()
    set_target_properties(guest_${name} PROPERTIES OUTPUT_NAME ${name}
        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/guests)
    target_compile_options(guest_${name} PRIVATE ${guest_flags} ${arg_COMPILE})
    target_link_options(guest_${name} PRIVATE -s ${arg_LINK})
    add_dependencies(guests guest_${name})
endfunction()

# foreign_guest(NAME SOURCE COMMAND...): built by `COMMAND -o NAME SOURCE`.
function(foreign_guest name source)
    set(output ${PROJECT_BINARY_DIR}/tests/guests/${name})
    add_custom_command(OUTPUT ${output} DEPENDS ${source} ${PROJECT_SOURCE_DIR}/tests/guests/guest.h
        COMMAND ${ARGN} -o ${output} ${CMAKE_CURRENT_SOURCE_DIR}/${source} VERBATIM)
    add_custom_target(guest_${name} ALL DEPENDS ${output})
    add_dependencies(guests guest_${name})
endfunction()
