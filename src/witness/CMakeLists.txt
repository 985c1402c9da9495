# The witness lives inside a natively running target, so it has no libc. It comes in three forms: a
# library to preload, the same in front of malloc too, and a loader for static programs, which take
# no library.
add_library(truzz-pt-witness MODULE preload.c launcher.c)
add_library(truzz-pt-witness-malloc MODULE preload.c launcher.c allocator.c)
add_executable(truzz-pt-witness-loader loader.c)
set(forms truzz-pt-witness truzz-pt-witness-malloc truzz-pt-witness-loader)
foreach(form IN LISTS forms)
    target_sources(${form} PRIVATE witness.c panics.c sampler.c traps.c ../runtime/bare.c)
    target_include_directories(${form} PRIVATE ${PROJECT_SOURCE_DIR}/src)
    target_compile_definitions(${form} PRIVATE _GNU_SOURCE)
    target_compile_options(${form} PRIVATE ${TRUZZ_WARNINGS} -O2 -g0 -U_FORTIFY_SOURCE
        -ffreestanding -fno-stack-protector -fvisibility=hidden)
    target_link_options(${form} PRIVATE -s -nostdlib)
endforeach()
foreach(form truzz-pt-witness truzz-pt-witness-malloc)
    # Before glibc 2.34, dlsym is in libdl. musl takes that name to mean itself.
    target_link_options(${form} PRIVATE -Wl,-z,initfirst,--no-as-needed -l:libdl.so.2)
    set_target_properties(${form} PROPERTIES PREFIX "")
endforeach()
target_link_options(truzz-pt-witness-loader PRIVATE -static -no-pie -Wl,-Ttext-segment=0x70000000)

truzz_module(witness SOURCES embed.S)
set(stem ${CMAKE_CURRENT_BINARY_DIR}/truzz-pt-witness)
set_source_files_properties(embed.S PROPERTIES
    COMPILE_DEFINITIONS
        "LIBRARY_FILE=\"${stem}.so\";MALLOC_FILE=\"${stem}-malloc.so\";LOADER_FILE=\"${stem}-loader\""
    OBJECT_DEPENDS "${stem}.so;${stem}-malloc.so;${stem}-loader")
add_dependencies(truzz_witness ${forms})
