truzz_test(neighbours SOURCES neighbours_test.c)
