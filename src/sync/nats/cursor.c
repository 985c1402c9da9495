#include "sync/nats/cursor.h"

#include <ctype.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/draft.h"
#include "base/file.h"
#include "base/memory.h"

static const char first_line[] = "truzz-pt cluster 1\n";

enum {
    MAX_FILE_BYTES = 1024
};

// In the file, each field is a line.
union fields {
    struct cluster_cursor cursor;
    uint64_t numbers[sizeof(struct cluster_cursor) / sizeof(uint64_t)];
};

struct cluster_cursor cursor_parse(const char *text)
{
    union fields fields;
    if (strncmp(text, first_line, strlen(first_line)) != 0)
        return (struct cluster_cursor){0};
    text += strlen(first_line);
    for (size_t i = 0; i < COUNT_OF(fields.numbers); i++) {
        char *end;
        fields.numbers[i] = strtoull(text, &end, 10);
        if (!isdigit((unsigned char)*text) || *end != '\n')
            return (struct cluster_cursor){0};
        text = end + 1;
    }
    return fields.cursor.judged <= fields.cursor.anchor ? fields.cursor
                                                        : (struct cluster_cursor){0};
}

struct cluster_cursor cursor_load(const char *instance_path)
{
    char *text = file_read_record(instance_path, ".cluster/cursor", MAX_FILE_BYTES);
    struct cluster_cursor cursor = cursor_parse(text ? text : "");
    free(text);
    return cursor;
}

// In a folder of its own, since a folder has one temporary name and the fuzzer is writing too.
void cursor_save(const struct cluster_cursor *cursor, const char *instance_path)
{
    union fields fields = {*cursor};
    struct draft draft;
    fputs(first_line, draft_open(&draft));
    for (size_t i = 0; i < COUNT_OF(fields.numbers); i++)
        fprintf(draft.out, "%" PRIu64 "\n", fields.numbers[i]);
    char *text = draft_finish(&draft);

    struct instance folder = {.path = format_string("%s/.cluster", instance_path)};
    mkdir(folder.path, 0700);
    folder.fd = open(folder.path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder.fd >= 0) {
        struct error ignored;
        instance_write(&folder, "cursor", text, draft.size, false, &ignored);
        close(folder.fd);
    }
    free(folder.path);
    free(text);
}
