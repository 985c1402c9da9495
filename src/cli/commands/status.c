// truzz-pt status: sums up a campaign from its folder, or from its cluster.
#include <string.h>
#include <time.h>

#include "base/memory.h"
#include "base/stop.h"
#include "cli/command.h"
#include "report/status.h"
#include "sync/nats/report.h"

static bool check(const struct options *options, struct error *error)
{
    if (options->operand && strstr(options->operand, "://")) // not quoted: it may hold a password
        return fail(error, "a cluster's URL goes after --cluster");
    if (options->operand && options->cluster.url)
        return fail(error, "status takes a folder or --cluster, not both");
    return !(options->json && options->prometheus) ||
           fail(error, "--json and --prometheus are two formats: choose one");
}

static bool ask_cluster(struct status *status, const struct cluster_access *access,
                        struct error *error)
{
    struct worker_list worker_list;
    if (!worker_list_open(&worker_list, access, error))
        return false;
    *status = (struct status){
        .target = *worker_list.build.name ? format_string("%s", worker_list.build.name) : NULL};
    for (const struct worker_report *report = worker_list.reports;
         report < worker_list.reports + worker_list.count; report++) {
        status_add(status, (struct status_row){format_string("%s", report->worker),
                                               report->recorded, .running = report->running});
        if (status->target && !build_equal(&report->build, &worker_list.build))
            log_note(&(struct log){0}, "%s has a different target build", report->worker);
    }
    worker_list_close(&worker_list);
    return true;
}

static bool sum_up(const struct options *options, int *ending, struct error *error)
{
    struct status status;
    stop_at_once();
    if (options->cluster.url ? !ask_cluster(&status, &options->cluster, error)
                             : !status_open(&status, options->operand, error))
        return false;
    if (options->json)
        status_print_json(&status, stdout);
    else if (options->prometheus)
        status_print_prometheus(&status, stdout);
    else
        status_print(&status, (uint64_t)time(NULL), stdout);
    fflush(stdout);
    bool ok = omissions_check(&status.omissions, &(struct log){0}, error);
    status_close(&status);
    *ending = 0;
    return ok;
}

const struct command status_command = {
    .name = "status",
    .synopsis = "DIR | --cluster URL [--json | --prometheus]",
    .summary = "sum up a campaign, running or not",
    .description = "Shows the totals and each instance, AFL++'s included. DIR is the folder that\n"
                   "-o named, or one instance in it. With --cluster, it shows every machine's.\n",
    .examples = "  truzz-pt status truzz-out\n"
                "  truzz-pt status findings --json | jq .total.saved_crashes\n"
                "  truzz-pt status findings --prometheus > truzz.prom\n",
    .groups = OPTIONS_OPERAND | OPTIONS_JSON | OPTIONS_METRICS | OPTIONS_CLUSTER,
    .check = check,
    .run = sum_up,
};
