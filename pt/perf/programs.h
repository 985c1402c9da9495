// The programs that ran while perf recorded, with their code. Each exec begins one, and its threads
// and forks belong to it.
#pragma once

#include "model/modules.h"
#include "pt/perf/file.h"
#include "pt/perf/libraries.h"

#define NO_PROGRAM UINT32_MAX

struct perf_program {
    uint32_t previous; // the one that executed it, or NO_PROGRAM
    const struct perf_mapping **mappings;
    size_t mapping_count, mapping_capacity;

    struct code_images images;
    struct perf_libraries libraries;
    const char **names; // by image: the file's name when it was recorded
    size_t name_capacity;
    uint64_t start, entry; // its loader's entry point and its own; 0 if unknown
};

// A stretch, with the program that its process ran at its start and at its end.
struct perf_turn {
    struct perf_stretch stretch;
    uint32_t first, last;
};

struct perf_programs {
    struct perf_program *items;
    size_t count, capacity;
    struct perf_turn *turns; // in the order in which they ended
    size_t turn_count, turn_capacity;

    // Why the first code that is missing is so. That does no harm unless the code was traced.
    struct error missing;
    int vdso_fd;
};

// `file` must outlive them. `cache` is perf's folder of files by build id, or NULL.
bool perf_programs_open(struct perf_programs *programs, const struct perf_file *file,
                        const char *cache, struct module_filter filter, struct error *error);
void perf_programs_close(struct perf_programs *programs);

bool perf_program_maps(const struct perf_program *program, uint64_t address);
