truzz_test(translate SOURCES instruction_test.c space_test.c translator_test.c)
