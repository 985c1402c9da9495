#pragma once

#include <stddef.h>

// Aborts if the data starts with the first byte of /etc/image.conf.
void image_parse(const char *data, size_t size);
