#include "image_library.h"

#include <stdio.h>
#include <stdlib.h>

void image_parse(const char *data, size_t size)
{
    FILE *settings = fopen("/etc/image.conf", "r");
    if (!settings)
        exit(2);
    if (size && fgetc(settings) == *data)
        abort();
    fclose(settings);
}
