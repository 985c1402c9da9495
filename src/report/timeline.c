#include "report/timeline.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/file.h"
#include "base/memory.h"
#include "store/instance.h"
#include "store/stats_file.h"

enum {
    LINE_MAX_BYTES = 1024, // several times the longest row of plot_data
};

// No figure of a campaign comes near this, and below it sums cannot overflow.
#define FIGURE_MAX 1e15

enum column {
    TIME,
    EDGES,
    SPEED,
    CRASHES,
    COLUMNS
};

static const char *const column_names[COLUMNS] = {"relative_time", "edges_found", "execs_per_sec",
                                                  "saved_crashes"};

struct row {
    double values[COLUMNS];
};

struct instance_log {
    double started; // Unix time, as if the instance had never paused; 0 if unknown
    double run_time, last_find;
    struct row *rows; // by time
    size_t count, capacity;
};

static bool parse_figure(const char *text, double *value)
{
    char *end;
    double number = strtod(text, &end);
    if (end == text || !(number >= 0 && number < FIGURE_MAX))
        return false;
    *value = number;
    return true;
}

// Columns go by their names in the first line, because AFL++ adds to them from time to time.
static void read_plot(struct instance_log *book, FILE *file)
{
    int places[COLUMNS] = {-1, -1, -1, -1};
    char line[LINE_MAX_BYTES];
    while (fgets(line, sizeof line, file)) {
        if (!strchr(line, '\n')) // it is still being written
            continue;
        struct row row = {0};
        unsigned found = 0;
        char *rest, *word = strtok_r(line, "#, \r\n", &rest);
        for (int place = 0; word; place++, word = strtok_r(NULL, ", \r\n", &rest)) {
            for (int i = 0; i < COLUMNS; i++) {
                if (strcmp(word, column_names[i]) == 0)
                    places[i] = place;
                else if (places[i] == place)
                    found += parse_figure(word, &row.values[i]);
            }
        }
        if (found < COLUMNS)
            continue;
        // A row replaces those that are not earlier: of the same second, or of an undone past.
        while (book->count && book->rows[book->count - 1].values[TIME] >= row.values[TIME])
            book->count--;
        RESERVE(book->rows, book->capacity, book->count + 1);
        book->rows[book->count++] = row;
    }
    if (book->count)
        book->run_time = MAX(book->run_time, book->rows[book->count - 1].values[TIME]);
}

static void read_instance(struct timeline *timeline, struct instance_log *book, const char *folder)
{
    struct stats_file file;
    stats_file_read(&file, folder);
    uint64_t seconds = file.stats.elapsed_ms / 1000;
    book->run_time = (double)seconds;
    book->started = MAX((double)file.last_update - book->run_time, 0);
    book->last_find = (double)file.last_find;
    timeline->execs += file.stats.execs;
    timeline->passed += file.stats.passed_runs;
    timeline->rejected += file.stats.rejected_runs;
    timeline->running += instance_is_busy(folder);

    char *path = format_string("%s/plot_data", folder);
    FILE *plot = file_is_regular(path) ? fopen(path, "re") : NULL;
    if (plot) {
        read_plot(book, plot);
        fclose(plot);
    }
    free(path);
}

// The row at `time`, drawn between its neighbours. `after` is the first row that is later.
static struct row interpolate(const struct instance_log *book, size_t after, double time)
{
    struct row row = book->rows[after - 1];
    if (after == book->count)
        return row;
    const double *later = book->rows[after].values;
    double share = (time - row.values[TIME]) / (later[TIME] - row.values[TIME]);
    row.values[EDGES] += share * (later[EDGES] - row.values[EDGES]);
    row.values[SPEED] += share * (later[SPEED] - row.values[SPEED]);
    return row;
}

static void add_history(struct timeline *timeline, const struct instance_log *book, double delay)
{
    size_t after = 0;
    for (size_t i = 0; i < TIMELINE_POINTS; i++) {
        double time = (double)timeline->seconds * (double)i / (TIMELINE_POINTS - 1) - delay;
        double speeds = 0;
        size_t first = after;
        for (; after < book->count && book->rows[after].values[TIME] <= time; after++)
            speeds += book->rows[after].values[SPEED];
        if (!after)
            continue;
        struct row row = interpolate(book, after, time);
        timeline->edges[i] = MAX(timeline->edges[i], row.values[EDGES]);
        timeline->crashes[i] += row.values[CRASHES];
        // Instances that were stopped together may seem a second or two apart.
        if (after > first + 1)
            timeline->speed[i] += speeds / (double)(after - first);
        else if (time <= book->run_time + 2)
            timeline->speed[i] += row.values[SPEED];
    }
}

void timeline_read(struct timeline *timeline, const struct archive *archive)
{
    *timeline = (struct timeline){0};
    struct instance_log *books = allocate(archive->count, sizeof *books);
    double start = 0;
    for (size_t i = 0; i < archive->count; i++) {
        read_instance(timeline, &books[i], archive->instances[i].path);
        if (books[i].started > 0 && (start == 0 || books[i].started < start))
            start = books[i].started;
    }
    timeline->started = (uint64_t)start;
    for (struct instance_log *book = books; book < books + archive->count; book++) {
        book->started = book->started > 0 ? book->started : start;
        timeline->seconds =
            MAX(timeline->seconds, (uint64_t)(book->started - start + book->run_time));
        if (start > 0 && book->last_find > start)
            timeline->last_find = MAX(timeline->last_find, (uint64_t)(book->last_find - start));
    }
    for (struct instance_log *book = books; book < books + archive->count; book++) {
        timeline->has_history |= book->count > 1 && timeline->seconds > 0;
        add_history(timeline, book, book->started - start);
        free(book->rows);
    }
    free(books);
}
