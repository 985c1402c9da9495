// Runs SQL on a new database in memory, and reads the rows.
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <sqlite3.h>

enum {
    MAX_HEAP = 32 << 20,
    MAX_VALUE_LENGTH = 1 << 16,
    MAX_PATTERN_LENGTH = 256,
    STEPS_A_CHECK = 100, // of the virtual machine
    MAX_CHECKS = 1000
};

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc;
    (void)argv;
    sqlite3_initialize();
    sqlite3_hard_heap_limit64(MAX_HEAP);
    return 0;
}

static int is_too_long(void *checks)
{
    return ++*(int *)checks > MAX_CHECKS;
}

// ATTACH, which VACUUM uses too, opens files. Some pragmas do, or change the whole process.
static int authorise(void *context, int action, const char *first, const char *second,
                     const char *database, const char *trigger)
{
    (void)context;
    (void)first;
    (void)second;
    (void)database;
    (void)trigger;
    return action == SQLITE_ATTACH || action == SQLITE_PRAGMA ? SQLITE_DENY : SQLITE_OK;
}

static int read_row(void *total, int count, char **values, char **names)
{
    (void)names;
    for (int i = 0; i < count; i++)
        *(size_t *)total += values && values[i] ? strlen(values[i]) : 0;
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *sql = strndup((const char *)data, size);
    sqlite3 *database = NULL;
    int checks = 0;
    size_t total = 0;
    if (sql && sqlite3_open(":memory:", &database) == SQLITE_OK) {
        sqlite3_exec(database, "PRAGMA temp_store = MEMORY", NULL, NULL, NULL);
        sqlite3_limit(database, SQLITE_LIMIT_LENGTH, MAX_VALUE_LENGTH);
        sqlite3_limit(database, SQLITE_LIMIT_LIKE_PATTERN_LENGTH, MAX_PATTERN_LENGTH);
        sqlite3_progress_handler(database, STEPS_A_CHECK, is_too_long, &checks);
        sqlite3_set_authorizer(database, authorise, NULL);
        sqlite3_exec(database, sql, read_row, &total, NULL);
    }
    sqlite3_close(database);
    free(sql);
    return 0;
}
