guest(tokens LIBRARY)
guest(tokens_fuzz_target LIBRARY SOURCES tokens.c COMPILE -DFUZZ_TARGET)
guest(tokenise)
target_link_libraries(guest_tokenise PRIVATE guest_tokens)

truzz_test(functions SOURCES candidates_test.c signatures_test.c)
truzz_test(system_functions LABEL system SOURCES test_functions.c USES system_support)
target_compile_definitions(test_system_functions PRIVATE
    TOKENS="$<TARGET_FILE:guest_tokens>" FUZZ_TARGET="$<TARGET_FILE:guest_tokens_fuzz_target>")
add_dependencies(test_system_functions truzz-pt guest_tokenise guest_tokens_fuzz_target)
