#include "base/environment.h"

#include <stdlib.h>
#include <string.h>

bool environment_flag(const char *name)
{
    const char *value = getenv(name);
    return value && *value && strcmp(value, "0") != 0;
}

bool environment_number(const char *name, long least, long most, long *value, struct error *error)
{
    const char *text = getenv(name);
    if (!text || !*text)
        return true;
    char *end;
    *value = strtol(text, &end, 10);
    return (!*end && *value >= least && *value <= most) ||
           fail(error, "%s is '%s'; set it to a whole number from %ld to %ld", name, text, least,
                most);
}
