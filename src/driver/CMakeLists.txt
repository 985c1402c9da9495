# The driver's three forms. The preloaded one names no version of libc, and takes the target's own.
add_library(truzz-pt-driver-preload MODULE preload.c dynamic.c)
add_executable(truzz-pt-driver-host host.c dynamic.c sancov.S)
add_executable(truzz-pt-driver-loader loader.c ../crash_handler/static_program.c)
foreach(form truzz-pt-driver-preload truzz-pt-driver-host truzz-pt-driver-loader)
    target_sources(${form} PRIVATE calls.S hook.c input.c mutator.c process.c steps.c
        ../runtime/bare.c)
    truzz_freestanding(${form} -g0 -fvisibility=hidden)
    target_link_options(${form} PRIVATE -s)
endforeach()
target_link_options(truzz-pt-driver-preload PRIVATE -Wl,--no-as-needed -l:libdl.so.2)
set_target_properties(truzz-pt-driver-preload PROPERTIES PREFIX "" SUFFIX "")
set_target_properties(truzz-pt-driver-host PROPERTIES LINK_OPTIONS "-s;-rdynamic")
truzz_link_at(truzz-pt-driver-loader DRIVER_IMAGE)
