// truzz-pt tmin: the shortest and plainest input that does what a given one does.
#include <sys/wait.h>

#include "base/stop.h"
#include "cli/command.h"
#include "minimise/tmin.h"

static bool check(const struct options *options, struct error *error)
{
    return options->output || fail(error, "tmin needs a file to write: name it with -o");
}

static bool tmin(const struct options *options, int *ending, struct error *error)
{
    struct workload workload;
    options_open_workload(options, &workload);
    bool ok = tmin_run(&workload,
                       &(struct tmin_options){options->input, options->output, options->edges_only,
                                              options->keep_hang},
                       error);
    *ending = W_EXITCODE(0, *stop_flag());
    workload_close(&workload);
    return ok;
}

const struct command tmin_command = {
    .name = "tmin",
    .synopsis = "-i FILE -o FILE [options]",
    .summary = "minimise one input",
    .description =
        "Makes the input as short and plain as it can be while it still shows the same bug,\n"
        "or hangs, or else takes the same edges. Ctrl-C keeps the best so far.\n",
    .examples = "  truzz-pt tmin -i crash.o -o small.o -- readelf -a @@\n"
                "  truzz-pt tmin -i slow.jpg -o small.jpg -H -t 200 -- djpeg\n",
    .groups = OPTIONS_INPUT | OPTIONS_TMIN | OPTIONS_TARGET | OPTIONS_TRACING | OPTIONS_DECODING |
              OPTIONS_SCHEDULE,
    .needs_input = true,
    .check = check,
    .run = tmin,
};
