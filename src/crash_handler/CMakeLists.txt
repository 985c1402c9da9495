# The crash handler lives inside a natively running target, so it has no libc. It comes in three forms: a
# library to preload, the same in front of malloc too, and a loader for static programs, which take
# no library.
add_library(truzz-pt-crash-handler MODULE preload.c launcher.c)
add_library(truzz-pt-crash-handler-malloc MODULE preload.c launcher.c allocator.c)
add_executable(truzz-pt-crash-handler-loader loader.c static_program.c)
foreach(form truzz-pt-crash-handler truzz-pt-crash-handler-malloc truzz-pt-crash-handler-loader)
    target_sources(${form} PRIVATE crash_handler.c panics.c sampler.c traps.c ../runtime/bare.c)
    truzz_freestanding(${form} -g0 -fvisibility=hidden)
    target_link_options(${form} PRIVATE -s)
endforeach()
foreach(form truzz-pt-crash-handler truzz-pt-crash-handler-malloc)
    # Before glibc 2.34, dlsym is in libdl. musl takes that name to mean itself.
    target_link_options(${form} PRIVATE -Wl,-z,initfirst,--no-as-needed -l:libdl.so.2)
    set_target_properties(${form} PROPERTIES PREFIX "" SUFFIX "")
endforeach()
truzz_link_at(truzz-pt-crash-handler-loader RUNTIME_IMAGE)
