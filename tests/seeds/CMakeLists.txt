truzz_test(seeds SOURCES seeds_test.c samples_test.c)
