// How a campaign is doing, running or not: for people, for scripts and for Prometheus.
#pragma once

#include <stdio.h>

#include "archive/archive.h"
#include "store/stats_file.h"

struct status_row {
    char *name;                 // printable; NULL for the total
    struct stats_file recorded; // with the counts of files as they are now
    char *stall;                // as stall_read gives it
    uint64_t running;           // instances
};

struct status {
    struct status_row *rows; // one for each instance
    size_t count, capacity;
    struct status_row total;
    char *target; // printable; or NULL
    struct omissions omissions;
};

// `path` is an output folder of ours or AFL's, or one instance in it.
bool status_open(struct status *status, const char *path, struct error *error);
void status_close(struct status *status);

// Adds a row, whose text it takes over, to an open or a zeroed status.
void status_add(struct status *status, struct status_row row);

// `now` is in Unix seconds.
void status_print(const struct status *status, uint64_t now, FILE *out);
void status_print_json(const struct status *status, FILE *out);
void status_print_prometheus(const struct status *status, FILE *out);
