guest(appending_mutator LIBRARY SOURCES guests/appending_mutator.c)
guest(wrapping_mutator LIBRARY SOURCES guests/wrapping_mutator.c)

truzz_test(custom SOURCES custom_test.c ../fuzz/fixture.c)
target_compile_definitions(test_custom PRIVATE
    APPENDING="$<TARGET_FILE:guest_appending_mutator>"
    WRAPPING="$<TARGET_FILE:guest_wrapping_mutator>")
add_dependencies(test_custom guest_appending_mutator guest_wrapping_mutator)
