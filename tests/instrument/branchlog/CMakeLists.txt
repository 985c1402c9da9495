truzz_test(branchlog SOURCES client_test.c)
