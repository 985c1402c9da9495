# Every C file is built by where it lies, so a new one needs no line here.

pkg_check_modules(common REQUIRED IMPORTED_TARGET GLOBAL libelf libxxhash)
pkg_check_modules(libraries REQUIRED IMPORTED_TARGET GLOBAL
    libdw jansson libnats>=3.4 libcrypto libseccomp>=2.5 zlib libpcap)
find_library(ZYDIS_LIBRARY Zydis REQUIRED)

# What libtruzz needs too.
file(GLOB common CONFIGURE_DEPENDS base/*.c model/*.c)
truzz_module(common SOURCES ${common} USES PkgConfig::common ${ZYDIS_LIBRARY})
file(GLOB method CONFIGURE_DEPENDS truzz/*.c)
truzz_module(method SOURCES ${method})

# The rest of the fuzzer's side. The runtime has features.c too.
file(GLOB_RECURSE core CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c)
list(FILTER core EXCLUDE REGEX "^(base|model|truzz|library|runtime|crash_handler|driver)/[^/]*$")
list(FILTER core EXCLUDE REGEX "^cli/main.c$|^instrument/.*/runtime|/self_test_guest.c$")
truzz_module(core SOURCES ${core} runtime/features.c
    USES truzz_pt truzz_method PkgConfig::libraries m ${CMAKE_DL_LIBS})
# Half of training is one loop over the weights, which these let the compiler vectorise.
set_source_files_properties(fuzz/neuzz/trainer.c
    PROPERTIES COMPILE_OPTIONS "-O3;-fno-math-errno")

add_executable(truzz-pt cli/main.c)
target_link_libraries(truzz-pt PRIVATE truzz_core)
set_target_properties(truzz-pt PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# The programs that run inside or as a target. They are embedded, so one file is the whole product.
add_subdirectory(runtime)
add_subdirectory(crash_handler)
add_subdirectory(driver)
add_executable(truzz-pt-self-test target/self_test_guest.c)
truzz_freestanding(truzz-pt-self-test -g0 -fno-pic)
target_link_options(truzz-pt-self-test PRIVATE -s -static -no-pie -Wl,-e,guest_start)

truzz_embed(runtime_program truzz-pt-runtime)
truzz_embed(self_test_guest truzz-pt-self-test)
truzz_embed(crash_handler_library truzz-pt-crash-handler)
truzz_embed(crash_handler_malloc truzz-pt-crash-handler-malloc)
truzz_embed(crash_handler_loader truzz-pt-crash-handler-loader)
truzz_embed(driver_preload truzz-pt-driver-preload)
truzz_embed(driver_host truzz-pt-driver-host)
truzz_embed(driver_loader truzz-pt-driver-loader)
truzz_embed(html_style_sheet ${CMAKE_CURRENT_SOURCE_DIR}/html/html.css)
truzz_embed(manual_page ${PROJECT_SOURCE_DIR}/packaging/truzz-pt.roff)
truzz_embed(manual_completion ${PROJECT_SOURCE_DIR}/packaging/completion.bash)

file(GLOB samples CONFIGURE_DEPENDS seeds/samples/*)
list(FILTER samples EXCLUDE REGEX "/README.md$")
foreach(sample ${samples})
    get_filename_component(name ${sample} NAME)
    string(MAKE_C_IDENTIFIER sample_${name} symbol)
    truzz_embed(${symbol} ${sample})
endforeach()

foreach(name json xml sql javascript)
    truzz_embed(grammar_${name} ${CMAKE_CURRENT_SOURCE_DIR}/grammar/builtin/${name}.json)
endforeach()
