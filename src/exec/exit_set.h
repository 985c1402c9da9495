// Some exit statuses, as an option lists them.
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct exit_set {
    bool given;
    bool has[UINT8_MAX + 1]; // by exit status
};
