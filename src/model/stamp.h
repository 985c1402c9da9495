// Tells whether a file is still the one that was opened.
#pragma once

#include <sys/stat.h>

enum file_change {
    FILE_SAME,
    FILE_REPLACED,    // or removed: whoever has it mapped keeps the old one
    FILE_OVERWRITTEN, // which spoils every mapping of it
};

// `stamp` is the file's status from then.
static inline enum file_change file_change_since(const char *path, const struct stat *stamp)
{
    struct stat now;
    if (stat(path, &now) != 0 || now.st_dev != stamp->st_dev || now.st_ino != stamp->st_ino)
        return FILE_REPLACED;
    return now.st_size == stamp->st_size && now.st_mtim.tv_sec == stamp->st_mtim.tv_sec &&
                   now.st_mtim.tv_nsec == stamp->st_mtim.tv_nsec
               ? FILE_SAME
               : FILE_OVERWRITTEN;
}
