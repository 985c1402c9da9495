truzz_test(translate SOURCES entries_test.c instruction_test.c space_test.c translator_test.c)
