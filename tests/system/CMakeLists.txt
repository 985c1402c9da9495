# The finished program, run as a user runs it.

add_library(small_object OBJECT small_object.c)
target_compile_options(small_object PRIVATE -g0)

add_library(system_support STATIC agreement.c command.c workspace.c)
target_link_libraries(system_support PUBLIC truzz_core PkgConfig::criterion)
target_include_directories(system_support PUBLIC ..)
target_compile_definitions(system_support PUBLIC
    TRUZZ_PT="$<TARGET_FILE:truzz-pt>"
    ORACLE="$<TARGET_FILE:oracle>"
    GUEST_DIRECTORY="$<TARGET_FILE_DIR:guest_bare>"
    HARDWARE_TRACES="${PROJECT_SOURCE_DIR}/../shared/pt-traces"
    SMALL_OBJECT="$<TARGET_OBJECTS:small_object>")

foreach(topic campaign confinement executor guests habits loaders pt_soft readelf refusals safety
        short_runs)
    truzz_test(system_${topic} LABEL system SOURCES test_${topic}.c USES system_support)
    add_dependencies(test_system_${topic} truzz-pt oracle guests small_object)
endforeach()
