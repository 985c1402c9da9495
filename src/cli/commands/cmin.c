// truzz-pt cmin: few and small files that cover all that a corpus covers.
#include <sys/wait.h>

#include "base/stop.h"
#include "cli/command.h"
#include "minimise/cmin.h"

static bool check(const struct options *options, struct error *error)
{
    if (options->only_crashes && options->any_outcome)
        return fail(error, "give -A or -C, not both");
    return options->output || fail(error, "cmin needs a folder to fill: name it with -o");
}

static bool cmin(const struct options *options, int *ending, struct error *error)
{
    struct workload workload;
    options_open_workload(options, &workload);
    bool ok = cmin_run(&workload,
                       &(struct cmin_options){options->input, options->output, options->edges_only,
                                              options->only_crashes, options->any_outcome},
                       error);
    *ending = W_EXITCODE(0, *stop_flag());
    workload_close(&workload);
    return ok;
}

const struct command cmin_command = {
    .name = "cmin",
    .synopsis = "-i DIR -o DIR [options]",
    .summary = "minimise a corpus",
    .description =
        "Copies few and small files that have all the edges and hit classes of the folder,\n"
        "or of a campaign's queues. Files that crash or hang the target are left out.\n",
    .examples = "  truzz-pt cmin -i photos -o seeds -- djpeg\n"
                "  truzz-pt cmin -i truzz-out -o corpus --edges-only -- readelf -a @@\n",
    .groups = OPTIONS_INPUT | OPTIONS_CMIN | OPTIONS_TARGET | OPTIONS_TRACING | OPTIONS_DECODING,
    .needs_input = true,
    .check = check,
    .run = cmin,
};
