truzz_test(neural SOURCES examples.c network.c)
