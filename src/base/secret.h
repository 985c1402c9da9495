// Which environment variables hold secrets. docs/reference.md gives the rules.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// `assignment` is NAME=VALUE.
bool variable_is_secret(const char *assignment);

// The password within a URL or a connection string, and its length; or NULL.
const char *password_in(const char *value, size_t *length);
