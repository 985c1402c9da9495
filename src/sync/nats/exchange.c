#include "sync/nats/exchange.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "store/names.h"
#include "sync/nats/report.h"

enum {
    TURN_MICROS = 500 * 1000, // of fetching or of publishing, before the other gets its turn
    MAX_REMEMBERED = 1 << 18, // digests; forgetting them only costs a message or a run
    MAX_STATS_BYTES = 8 << 20 // the command line is in fuzzer_stats
};

static const enum finding_kind local_kinds[FIND_KINDS] = {FINDING_QUEUE, FINDING_CRASH};

// Says whether this is news. The kind is part of it: another build's crash may be our input.
static bool remember(struct exchange *exchange, const char *topic)
{
    struct digest key = digest_of(topic, strlen(topic));
    if (map_get(&exchange->stored, key.high, key.low) != MAP_ABSENT)
        return false;
    if (exchange->stored.count == MAX_REMEMBERED)
        map_close(&exchange->stored);
    map_put(&exchange->stored, key.high, key.low, 0);
    return true;
}

static bool is_intact(struct exchange *exchange, const struct stream_state *state, bool *intact,
                      struct error *error)
{
    const struct cluster_cursor *cursor = &exchange->cursor;
    struct nats_message nats_message = {0};
    *intact = state->created == cursor->created && state->last >= cursor->anchor;
    if (*intact && cursor->anchor &&
        !link_get(exchange->link, STREAM_FINDS, cursor->anchor, &nats_message, error))
        return false;
    *intact &= nats_message.time == cursor->anchor_time;
    return true;
}

static bool take_up_cursor(struct exchange *exchange, struct error *error)
{
    struct cluster_cursor *cursor = &exchange->cursor;
    if (!cursor->created)
        *cursor = cursor_load(exchange->path);

    struct stream_state state;
    bool intact;
    if (!link_state(exchange->link, STREAM_FINDS, &state, error) ||
        !is_intact(exchange, &state, &intact, error))
        return false;
    if (!intact && cursor->created)
        log_note(exchange->log, "the cluster lacks what it had before, so all is shared again");
    // What was of no use to an earlier build may be to this one.
    uint64_t build = exchange->build->program ^ exchange->build->libraries;
    if (!intact || cursor->build != build)
        *cursor = (struct cluster_cursor){.created = state.created, .build = build};

    exchange->fetched = cursor->judged;
    for (size_t kind = 0; kind < FIND_KINDS; kind++) {
        exchange->published[kind] = cursor->published[kind];
        exchange->folders[kind] = (struct inbox){
            format_string("%s/%s", exchange->path, finding_folder(local_kinds[kind])),
            .numbered = true, .next_id = (uint32_t)cursor->published[kind]};
    }
    return true;
}

// The first worker's build is the campaign's, since the stream keeps a topic's first message.
static bool compare_builds(struct exchange *exchange, struct error *error)
{
    const struct build *ours = exchange->build;
    struct build_text line = build_format(ours);
    struct nats_message nats_message;
    if (!link_get_topic(exchange->link, STREAM_FINDS, TOPIC_BUILD, &nats_message, error))
        return false;
    if (!nats_message.topic &&
        (!link_put(exchange->link, TOPIC_BUILD, line.text, strlen(line.text), error) ||
         !link_get_topic(exchange->link, STREAM_FINDS, TOPIC_BUILD, &nats_message, error)))
        return false;

    struct build theirs;
    if (!build_parse(&theirs, nats_message.data) || build_equal(ours, &theirs) ||
        exchange->told_of_build)
        return true;
    exchange->told_of_build = true;
    log_note(exchange->log,
             "this worker has a different target build than the cluster: %s (here %s, there %s). "
             "Inputs are still shared, but coverage and crashes may differ; install the same "
             "build, or end the URL in another /CAMPAIGN",
             ours->program != theirs.program ? "the program differs" : "traced libraries differ",
             ours->name, theirs.name);
    return true;
}

bool exchange_open(struct exchange *exchange, struct link *link, struct error *error)
{
    exchange->link = link;
    return link_provide(link, error) && take_up_cursor(exchange, error) &&
           compare_builds(exchange, error);
}

void exchange_close(struct exchange *exchange)
{
    for (size_t kind = 0; kind < FIND_KINDS; kind++) {
        inbox_close(&exchange->folders[kind]);
        exchange->folders[kind] = (struct inbox){0};
    }
    map_close(&exchange->stored);
    exchange->report = (struct digest){0};
    exchange->link = NULL;
}

// Moves the anchor to the end of the stream, where it vouches for all that we have done.
static bool settle(struct exchange *exchange, struct error *error)
{
    struct cluster_cursor cursor = exchange->cursor;
    struct stream_state state;
    if (!link_state(exchange->link, STREAM_FINDS, &state, error))
        return false;
    if (state.created != cursor.created || state.last < cursor.anchor ||
        (cursor.anchor_time && state.first > cursor.anchor))
        return fail(error, "the campaign's stream was emptied");

    if (state.last != cursor.anchor) {
        struct nats_message nats_message;
        if (!link_get(exchange->link, STREAM_FINDS, state.last, &nats_message, error))
            return false;
        cursor.anchor = state.last;
        cursor.anchor_time = nats_message.time;
    }
    if (state.first > exchange->fetched + 1)
        exchange->fetched = MIN(state.first - 1, cursor.anchor);
    if (atomic_load(&exchange->mailbox->count) == 0)
        cursor.judged = exchange->fetched;
    memcpy(cursor.published, exchange->published, sizeof cursor.published);

    if (memcmp(&cursor, &exchange->cursor, sizeof cursor) != 0)
        cursor_save(&cursor, exchange->path);
    exchange->cursor = cursor;
    return true;
}

static bool is_worth_running(struct exchange *exchange, const struct nats_message *nats_message)
{
    if (!nats_message->topic || strcmp(nats_message->topic, TOPIC_BUILD) == 0)
        return false;
    if (find_check(nats_message->topic, nats_message->data, nats_message->size))
        return remember(exchange, nats_message->topic);

    // Ever more rarely, so that a flood of them cannot fill a log.
    exchange->malformed++;
    if (powerof2(exchange->malformed))
        log_note(exchange->log,
                 "malformed messages from the cluster are ignored: %" PRIu64 " so far",
                 exchange->malformed);
    return false;
}

static bool fetch(struct exchange *exchange, bool *more, struct error *error)
{
    struct nats_mailbox *mailbox = exchange->mailbox;
    uint64_t end = MIN(exchange->cursor.anchor, exchange->fetched + MAILBOX_INPUTS);
    *more |= exchange->cursor.judged < exchange->cursor.anchor;
    if (exchange->cursor.judged < exchange->fetched || atomic_load(&mailbox->count) > 0)
        return true;

    uint32_t count = 0, used = 0;
    uint64_t deadline = clock_micros() + TURN_MICROS;
    while (exchange->fetched < end && used + MAX_FIND_BYTES <= MAILBOX_BYTES &&
           clock_micros() < deadline) {
        struct nats_message nats_message;
        if (!link_get(exchange->link, STREAM_FINDS, exchange->fetched + 1, &nats_message, error))
            return false;
        exchange->fetched++;
        if (!is_worth_running(exchange, &nats_message))
            continue;
        memcpy(mailbox->bytes + used, nats_message.data, nats_message.size);
        mailbox->parcels[count++] =
            (struct queued_input){used, (uint32_t)nats_message.size, (uint32_t)exchange->fetched};
        used += (uint32_t)nats_message.size;
    }
    atomic_store(&mailbox->count, count);
    return true;
}

static bool publish_bytes(struct exchange *exchange, enum find_kind kind, const uint8_t *data,
                          size_t size, struct error *error)
{
    struct topic topic = find_topic(kind, data, size);
    if (size <= link_capacity(exchange->link))
        return !remember(exchange, topic.text) ||
               link_put(exchange->link, topic.text, data, size, error);
    if (!exchange->told_of_size)
        log_note(exchange->log,
                 "inputs of over %zu bytes are not shared; raise max_payload on the server",
                 link_capacity(exchange->link));
    exchange->told_of_size = true;
    return true;
}

static void tell_of_large_find(struct exchange *exchange, const char *folder)
{
    if (!exchange->told_of_large_find)
        log_note(exchange->log,
                 "finds of over %d bytes are not sent to the cluster; to share those in %s, copy "
                 "them to a folder that the other workers read with -F",
                 MAX_FIND_BYTES, folder);
    exchange->told_of_large_find = true;
}

// Imports are published like the rest: after the server has lost them, their finder may be gone.
static bool publish_file(struct exchange *exchange, enum find_kind kind, const char *name,
                         struct error *error)
{
    char *path = format_string("%s/%s", exchange->folders[kind].path, name);
    uint8_t *data;
    size_t size;
    struct error ignored;
    bool ok = !file_read(path, MAX_FIND_BYTES, &data, &size, &ignored) || size == 0 ||
              publish_bytes(exchange, kind, data, size, error);
    if (size > MAX_FIND_BYTES)
        tell_of_large_find(exchange, exchange->folders[kind].path);
    free(data);
    free(path);

    uint32_t id;
    if (ok && name_number(name, "id", &id))
        exchange->published[kind] = id + 1;
    return ok;
}

static bool publish(struct exchange *exchange, bool *more, struct error *error)
{
    unsigned finds = atomic_load(&exchange->mailbox->finds);
    for (size_t kind = 0; kind < FIND_KINDS; kind++) {
        exchange->folders[kind].stale |= finds != exchange->finds;
        inbox_look(&exchange->folders[kind], -1);
    }
    exchange->finds = finds;

    uint64_t deadline = clock_micros() + TURN_MICROS;
    for (size_t kind = FIND_KINDS; kind-- > 0;) { // crashes first
        for (const char *name; (name = inbox_take(&exchange->folders[kind]));) {
            if (!publish_file(exchange, (enum find_kind)kind, name, error))
                return false;
            if (clock_micros() > deadline) {
                *more = true;
                return true;
            }
        }
    }
    return true;
}

static bool send_report(struct exchange *exchange, bool running, struct error *error)
{
    char *stats = file_read_record(exchange->path, "fuzzer_stats", MAX_STATS_BYTES);
    bool ok = true;
    if (stats) {
        char *report = report_compose(stats, exchange->build, running);
        struct digest digest = digest_of(report, strlen(report));
        if (memcmp(&digest, &exchange->report, sizeof digest) != 0)
            ok = link_put(exchange->link, report_topic(exchange->path).text, report, strlen(report),
                          error);
        exchange->report = digest;
        free(report);
    }
    free(stats);
    return ok;
}

// Publishing comes last, so that a server whose disk is full can still be read.
bool exchange_step(struct exchange *exchange, bool *more, struct error *error)
{
    *more = false;
    return settle(exchange, error) && fetch(exchange, more, error) &&
           send_report(exchange, true, error) && publish(exchange, more, error);
}

bool exchange_finish(struct exchange *exchange, struct error *error)
{
    for (size_t kind = 0; kind < FIND_KINDS; kind++) {
        exchange->folders[kind].stale = true;
        exchange->folders[kind].next_scan_us = 0;
    }
    bool ok = send_report(exchange, false, error);
    for (bool more = true; ok && more;) {
        more = false;
        ok = publish(exchange, &more, error) && settle(exchange, error);
    }
    return ok;
}
