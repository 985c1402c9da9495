// How Rust's run-time shows in a file, and its panics on stderr.
#pragma once

#include <stdbool.h>

#include "model/image.h"

enum {
    RUST_PANIC_STATUS = 101 // of a program whose first thread has unwound to its end
};

bool rust_is_in(const struct image *image);

// Any bytes but NUL.
struct rust_panic {
    char thread[64];
    char file[256];
    int line, column;
    char message[200]; // its first line
};

// Finds the message of the panic that set off the program's end. False if there is none.
bool rust_find_panic(const char *errors, struct rust_panic *panic);

// Whether a source file is one of the standard library's.
bool rust_is_std_file(const char *file);
