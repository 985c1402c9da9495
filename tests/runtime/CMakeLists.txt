truzz_test(features SOURCES features_test.c)
