#include "base/path.h"

#include <string.h>

enum {
    EXTENSION_MAX_LENGTH = 12 // characters; what follows a dot and is longer names no format
};

const char *path_extension(const char *path)
{
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+_";
    const char *name = basename(path), *dot = strrchr(name, '.');
    if (!dot || dot == name)
        return "";
    size_t length = strspn(dot + 1, allowed);
    return dot[1 + length] == '\0' && length <= EXTENSION_MAX_LENGTH ? dot + 1 : "";
}

bool path_has_extension(const char *path, const char *extension)
{
    size_t length = strlen(path), tail = strlen(extension) + 1;
    return length >= tail && path[length - tail] == '.' &&
           strcmp(path + length - tail + 1, extension) == 0;
}

int path_stem_length(const char *path)
{
    size_t length = strlen(path_extension(path));
    return (int)(strlen(path) - (length ? length + 1 : 0));
}

bool name_is_finding(const char *name)
{
    return strncmp(name, "id:", strlen("id:")) == 0;
}

const char *name_field(const char *name, const char *key)
{
    size_t length = strlen(key);
    for (const char *field = name;; field++) {
        if (strncmp(field, key, length) == 0 && field[length] == ':')
            return field + length + 1;
        if (strncmp(field, "orig:", strlen("orig:")) == 0 || !(field = strchr(field, ',')))
            return NULL;
    }
}
