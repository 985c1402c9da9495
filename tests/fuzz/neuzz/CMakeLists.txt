truzz_test(neural SOURCES drafts.c examples.c network.c)
