// Changes what moody.c does, by being loaded.
int is_preloaded = 1;
