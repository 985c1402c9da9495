truzz_test(edges SOURCES collect_test.c slots_test.c)
