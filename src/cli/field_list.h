// The fields of an input, for people and for scripts.
#pragma once

#include <stdio.h>

#include "fields/map.h"

// One line for each, indented by its depth.
void field_list_print(const struct field_map *map, struct input input, FILE *out);
void field_list_print_json(const struct field_map *map, struct input input, FILE *out);
