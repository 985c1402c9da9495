// truzz-pt fuzz: the search for crashes.
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/memory.h"
#include "base/stop.h"
#include "campaign/launcher.h"
#include "cli/campaign_options.h"
#include "cli/command.h"
#include "cli/screen/monitor.h"

static bool has_launcher(const struct options *options)
{
    return options->jobs.given && options->jobs.value != 1;
}

static bool check(const struct options *options, struct error *error)
{
    if (has_launcher(options) && options->input_file)
        return fail(error, "the workers of -j would overwrite each other's input in the one file "
                           "that -f names; put @@ in the target's arguments instead");
    if (options->baseline && !options->stop_on_crash)
        return fail(error, "--baseline names the bugs that --stop-on-crash passes over; add that");
    struct campaign_config config = options_campaign(options);
    return fuzzer_check_options(&config.fuzzer, error);
}

static const char *why_ended(bool ok)
{
    return !ok ? "failed" : *stop_flag() && *stop_flag() != SIGALRM ? "stopped" : "finished";
}

// A request to stop is how a campaign normally ends, so it does not show in the ending.
static bool fuzz(const struct options *options, int *ending, struct error *error)
{
    struct monitor monitor;
    monitor_open(&monitor, options->target,
                 !environment_flag("AFL_NO_UI") && !environment_flag("AFL_DEBUG_CHILD"));
    struct campaign_config config = options_campaign(options);
    struct campaign_result result;
    bool ok = has_launcher(options) ? launcher_run(&config, (unsigned)options->jobs.value,
                                                   &monitor.display, &result, error)
                                    : campaign_run(&config, &monitor.display, &result, error);
    if (result.stats.corpus_count > 0 && monitor.path && access(monitor.path, F_OK) == 0) {
        char *path = format_string("%s%s", monitor.path, has_launcher(options) ? "/*" : "");
        dashboard_log_summary(&result.stats, why_ended(ok), path, &monitor.display.log);
        free(path);
    }
    monitor_close(&monitor);

    if (result.has_crash && options->stop_on_crash)
        *ending = W_EXITCODE(EXIT_BUG_FOUND, 0);
    return ok;
}

const struct command fuzz_command = {
    .name = "fuzz",
    .synopsis = "[options]",
    .summary = "search for inputs that crash the target (the default)",
    .description = "Fuzzes until Ctrl-C or a limit. -i names a seed file or a folder of them;\n"
                   "without it, the campaign starts from built-in samples of common formats.\n"
                   "The same command again, or `-i -`, resumes it.\n"
                   "TARGET may be a library. A libFuzzer harness needs no option. Call any other\n"
                   "function with --function, and pass it data, size, string, path, fd, file,\n"
                   "out(BYTES), numbers, \"text\", &VALUE, or _ to keep what the program passes.\n",
    .examples = "  truzz-pt -- /usr/bin/readelf -a @@\n"
                "  truzz-pt -i photos -o findings -j auto -V 3600 -- djpeg\n"
                "  truzz-pt -x xml.dict --module 'libxml2*' -- xmllint @@\n"
                "  truzz-pt -i login.pcap --port 1883 -- mosquitto\n"
                "  truzz-pt --function 'h = load(data, size); unload(h)' -- ./libformat.so\n",
    .groups = OPTIONS_OF_CAMPAIGNS,
    .check = check,
    .run = fuzz,
};
