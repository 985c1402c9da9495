// Shared by the capture tests: seeded numbers, and made-up /sys and /proc trees.
#pragma once

#include <criterion/criterion.h>
#include <stdint.h>
#include <string.h>

#define PMU_PATH "bus/event_source/devices/intel_pt/"
#define PMU_TYPE 10

#define assert_mentions(text, part)                                                                \
    cr_assert_not_null(strstr(text, part), "\"%s\" does not mention \"%s\"", text, part)

// A number below `limit`.
uint64_t draw(uint64_t *seed, uint64_t limit);

// `text` after a few random edits that favour what parsers look for. The caller frees it.
char *garble(uint64_t *seed, const char *text);

// A temporary directory, with a space in its name.
char *tree_open(void);
void tree_close(char *root);
void tree_put(const char *root, const char *name, const char *text);
void tree_delete(const char *root, const char *name);

// Adds an intel_pt PMU of type PMU_TYPE, spelled as the kernel spells it.
void tree_put_pmu(const char *root, unsigned address_ranges);
