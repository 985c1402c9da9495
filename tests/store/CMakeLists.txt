truzz_test(store SOURCES history_test.c names_test.c records_test.c store_test.c)
