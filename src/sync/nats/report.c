#include "sync/nats/report.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/draft.h"
#include "base/memory.h"
#include "sync/nats/link.h"

enum {
    SILENCE_SECONDS = 60 // a dozen missed reports, or clocks that far apart
};

#define BUILD_KEY   "target_build      : "
#define RUNNING_KEY "running           : "
#define COMMAND_KEY "command_line"

char *report_compose(const char *fuzzer_stats, const struct build *build, bool running)
{
    struct draft draft;
    fprintf(draft_open(&draft), BUILD_KEY "%s\n" RUNNING_KEY "%d\n", build_format(build).text,
            running);
    for (const char *line = fuzzer_stats; *line;) {
        size_t length = strcspn(line, "\n");
        bool fits = (size_t)ftell(draft.out) + length < MAX_REPORT_BYTES;
        if (fits && strncmp(line, COMMAND_KEY, strlen(COMMAND_KEY)) != 0)
            fprintf(draft.out, "%.*s\n", (int)length, line);
        line += length + (line[length] == '\n');
    }
    return draft_finish(&draft);
}

bool report_parse(struct worker_report *report, const char *text)
{
    if (strncmp(text, BUILD_KEY, strlen(BUILD_KEY)) != 0 ||
        !build_parse(&report->build, text + strlen(BUILD_KEY)))
        return false;
    report->running = strstr(text, "\n" RUNNING_KEY "1\n") != NULL;
    stats_file_parse(&report->recorded, text);
    return true;
}

struct topic report_topic(const char *path)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    char *resolved = realpath(path, NULL);
    char *place = format_string("%s:%s", host, resolved ? resolved : path);
    char *name = format_string("%.*s-%s-%06x", (int)strcspn(host, "."), host, basename(path),
                               (unsigned)(digest_of(place, strlen(place)).low & 0xffffff));

    struct topic topic = {TOPIC_WORKER};
    name_copy(topic.text + strlen(TOPIC_WORKER), MAX_WORKER_NAME + 1, name);
    free(name);
    free(place);
    free(resolved);
    return topic;
}

static int by_name(const void *a, const void *b)
{
    return strverscmp(((const struct worker_report *)a)->worker,
                      ((const struct worker_report *)b)->worker);
}

static bool add_report(struct worker_list *worker_list, struct link *link, const char *topic,
                       struct error *error)
{
    struct nats_message nats_message;
    if (!link_get_topic(link, STREAM_WORKERS, topic, &nats_message, error))
        return false;
    struct worker_report *report = &worker_list->reports[worker_list->count];
    if (nats_message.size > MAX_REPORT_BYTES || !report_parse(report, nats_message.data))
        return true;
    name_copy(report->worker, sizeof report->worker, topic + strlen(TOPIC_WORKER));
    report->running &= nats_message.time / 1000000000 + SILENCE_SECONDS > (uint64_t)time(NULL);
    worker_list->count++;
    return true;
}

static bool call_worker_list(struct worker_list *worker_list, struct link *link,
                             struct error *error)
{
    size_t count;
    struct topic *topics = link_workers(link, &count, error);
    if (!topics)
        return false;
    worker_list->reports = allocate(count, sizeof *worker_list->reports);
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = add_report(worker_list, link, topics[i].text, error);
    free(topics);
    qsort(worker_list->reports, worker_list->count, sizeof *worker_list->reports, by_name);

    struct nats_message nats_message;
    if (!ok || !link_get_topic(link, STREAM_FINDS, TOPIC_BUILD, &nats_message, error))
        return false;
    build_parse(&worker_list->build, nats_message.data);
    return true;
}

bool worker_list_open(struct worker_list *worker_list, const struct cluster_access *access,
                      struct error *error)
{
    *worker_list = (struct worker_list){0};
    struct link *link = link_open();
    struct error why;
    bool ok = link_connect(link, access, &why) && call_worker_list(worker_list, link, &why);
    link_close(link);
    if (!ok)
        worker_list_close(worker_list);
    return ok || fail(error, "cannot ask the cluster at %s: %s", access->url, why.message);
}

void worker_list_close(struct worker_list *worker_list)
{
    free(worker_list->reports);
    *worker_list = (struct worker_list){0};
}
