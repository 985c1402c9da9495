// A row of the option table, and the ways to read an option's value.
#pragma once

#include "cli/options.h"

struct option_row;

// Stores `text` in `field`, or says what was expected.
typedef bool option_parser(const struct option_row *row, const char *text, void *field,
                           struct error *why);

struct option_row {
    const char *name;
    const char *value; // what --help calls it, or the choices between bars; NULL if there is none
    enum option_group group;
    option_parser *parse;
    size_t offset; // of the field in struct options
    const char *help;
    uint64_t least, most; // of a number, or of a list's length (0 is no limit)
};

option_parser parse_flag, parse_on, parse_off, parse_path, parse_url, parse_extension,
    parse_input_place, parse_port, parse_instance, parse_list, parse_number, parse_limit,
    parse_jobs, parse_timeout, parse_fraction, parse_chance, parse_choice, parse_name,
    parse_position, parse_set, parse_back_end, parse_sides, parse_rival, parse_statuses;
