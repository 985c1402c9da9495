# How a module and its tests are declared.

set(TRUZZ_WARNINGS -Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes -Werror)

# What all of the fuzzer's side is compiled with. The runtime and the guests have their own flags.
add_library(truzz_flags INTERFACE)
target_compile_options(truzz_flags INTERFACE ${TRUZZ_WARNINGS})
target_compile_definitions(truzz_flags INTERFACE _GNU_SOURCE TRUZZ_VERSION="${PROJECT_VERSION}")
target_include_directories(truzz_flags INTERFACE
    ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR})
if(TRUZZ_SANITIZE)
    set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
    target_compile_options(truzz_flags INTERFACE ${sanitizers} -Og -g1 -fno-omit-frame-pointer)
    target_link_options(truzz_flags INTERFACE ${sanitizers})
endif()

# truzz_module(NAME SOURCES file... [USES library...]) makes the static library truzz_NAME.
function(truzz_module name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
    add_library(truzz_${name} STATIC ${arg_SOURCES})
    target_link_libraries(truzz_${name} PUBLIC truzz_flags ${arg_USES})
endfunction()

# truzz_freestanding(TARGET [FLAG...]) builds a program or a library without a libc.
function(truzz_freestanding target)
    target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
    target_compile_definitions(${target} PRIVATE _GNU_SOURCE)
    target_compile_options(${target} PRIVATE ${TRUZZ_WARNINGS} -O2 -U_FORTIFY_SOURCE -ffreestanding
        -fno-stack-protector ${ARGN})
    target_link_options(${target} PRIVATE -nostdlib)
endfunction()

# truzz_link_at(TARGET NAME) links a static program at the address NAME of abi/address_space.h.
function(truzz_link_at target name)
    set(header ${PROJECT_SOURCE_DIR}/src/abi/address_space.h)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
    file(READ ${header} text)
    if(NOT text MATCHES "#define ${name} +(0x[0-9a-f]+)UL")
        message(FATAL_ERROR "${header} does not define ${name} as a number")
    endif()
    target_link_options(${target} PRIVATE -static -no-pie -Wl,-Ttext-segment=${CMAKE_MATCH_1})
endfunction()

# truzz_embed(SYMBOL FILE|TARGET) puts the bytes of a file, or of what a target builds, in the
# product: from SYMBOL to SYMBOL_end, where a NUL follows.
function(truzz_embed symbol file)
    if(TARGET ${file})
        add_dependencies(truzz_core ${file})
        get_target_property(folder ${file} BINARY_DIR)
        set(file ${folder}/${file})
    endif()
    configure_file(${PROJECT_SOURCE_DIR}/cmake/embed.S.in ${symbol}.S @ONLY)
    set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/${symbol}.S
        PROPERTIES OBJECT_DEPENDS ${file})
    target_sources(truzz_core PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${symbol}.S)
endfunction()

# truzz_test(NAME [LABEL unit|system] SOURCES file... [USES library...]) makes the Criterion
# program test_NAME. Unit tests, the default, are the ones that also run under the sanitizers.
function(truzz_test name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "LABEL" "SOURCES;USES")
    if(NOT arg_LABEL)
        set(arg_LABEL unit)
    endif()
    add_executable(test_${name} ${arg_SOURCES})
    target_link_libraries(test_${name} PRIVATE truzz_core PkgConfig::criterion ${arg_USES})
    # Optimising the tests would take longer than it saves. This comes after the options in USES.
    set_source_files_properties(${arg_SOURCES} PROPERTIES COMPILE_OPTIONS "-O0;-g1")
    add_test(NAME ${name} COMMAND test_${name})
    set_tests_properties(${name} PROPERTIES LABELS ${arg_LABEL} TIMEOUT 400)
    add_dependencies(${arg_LABEL}_tests test_${name})
endfunction()
