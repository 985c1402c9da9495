truzz_test(truzz SOURCES dichotomy.c fitness.c protection.c ranking.c)
