#include "sync/nats/link.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "exec/executor.h"
#include "sync/nats/login.h"

enum {
    CONNECT_MS = 2000,    // for each server; libnats's default
    REQUEST_MS = 10000,   // a megabyte over a slow line, or a server with a busy disk
    MAX_FINDS = 10000000, // messages; a hundred large corpora
    MAX_WORKERS = 100000, // the most subjects that the server lists in one answer
};

struct link {
    struct nats_address address;
    struct login login;
    char *prefix; // of every subject
    char *streams[2];
    natsConnection *connection;
    jsCtx *jetstream;
    natsMsg *message; // behind the last message
    bool uses_tls, refused;
};

struct link *link_open(void)
{
    return allocate(1, sizeof(struct link));
}

void link_close(struct link *link)
{
    if (!link)
        return;
    natsMsg_Destroy(link->message);
    jsCtx_Destroy(link->jetstream);
    natsConnection_Destroy(link->connection);
    login_close(&link->login);
    free(link->streams[STREAM_FINDS]);
    free(link->streams[STREAM_WORKERS]);
    free(link->prefix);
    free(link);
}

// libnats's last message, without the "(file.c:123): " before it.
static const char *complaint(natsStatus status)
{
    natsStatus last;
    const char *text = nats_GetLastError(&last);
    if (!text || last != status)
        return natsStatus_GetText(status);
    const char *words = strstr(text, "): ");
    return words ? words + strlen("): ") : text;
}

// Under TLS 1.3 a server judges our certificate after the handshake, and just hangs up.
static bool was_dropped(const struct link *link, const char *text)
{
    return link->uses_tls && !link->connection &&
           (strstr(text, "'PONG', got ''") || strstr(text, "SSL_read") ||
            strstr(text, "SSL_write"));
}

static const char *remedy_for(const struct link *link, natsStatus status, jsErrCode code,
                              const char *text)
{
    if (was_dropped(link, text))
        return "the server hung up: it may want a client certificate, so check --cluster-cert";
    if (status == NATS_CONNECTION_AUTH_FAILED || status == NATS_NOT_PERMITTED ||
        strcasestr(text, "authorization") || strcasestr(text, "permissions violation"))
        return "check NATS_USER and NATS_PASSWORD, NATS_TOKEN, --cluster-creds or --cluster-nkey";
    if (status == NATS_SECURE_CONNECTION_WANTED)
        return "the server has no TLS: turn it on there, or use nats:// and no TLS files";
    if (status == NATS_SSL_ERROR && strcasestr(text, "cert"))
        return "check the host's name, --cluster-ca and --cluster-cert";
    if (status == NATS_NO_RESPONDERS || code == JSNotEnabledErr ||
        code == JSNotEnabledForAccountErr)
        return "JetStream is off: start nats-server with -js, and enable it for the account";
    return NULL;
}

static bool check(struct link *link, natsStatus status, jsErrCode code, struct error *error)
{
    if (status == NATS_OK)
        return true;
    // What a user may not do is refused apart from the request, which just times out.
    const char *text = NULL;
    if (!link->connection ||
        natsConnection_GetLastError(link->connection, &text) != NATS_NOT_PERMITTED)
        text = complaint(status);
    const char *remedy = remedy_for(link, status, code, text);
    link->refused = remedy != NULL;
    return remedy ? fail(error, "%s; %s", text, remedy) : fail(error, "%s", text);
}

// The default handler writes to stderr. The request that failed reports it instead.
static void ignore(natsConnection *connection, natsSubscription *subscription, natsStatus status,
                   void *context)
{
    (void)connection, (void)subscription, (void)status, (void)context;
}

// Each connection has another nonce to sign.
static natsStatus log_in(struct link *link, natsOptions *options)
{
    natsStatus status;
    do {
        link->login.lost_signature = false;
        status = natsConnection_Connect(&link->connection, options);
    } while (status != NATS_OK && link->login.lost_signature);
    return status;
}

// Reconnecting is left to the caller, who must find out first what the server has forgotten.
static natsStatus dial(struct link *link, natsOptions *options)
{
    const struct nats_address *address = &link->address;
    const char *servers[MAX_SERVERS];
    for (size_t i = 0; i < address->server_count; i++)
        servers[i] = address->servers[i];
    natsOptions_SetName(options, "truzz-pt");
    natsOptions_SetAllowReconnect(options, false);
    natsOptions_SetIgnoreDiscoveredServers(options, true);
    natsOptions_SetTimeout(options, CONNECT_MS);
    natsOptions_SetWriteDeadline(options, REQUEST_MS);
    natsOptions_SetErrorHandler(options, ignore, NULL);

    natsStatus status = natsOptions_SetServers(options, servers, (int)address->server_count);
    if (status == NATS_OK && link->uses_tls)
        status = natsOptions_SetSecure(options, true);
    if (status == NATS_OK)
        status = log_in(link, options);
    if (status == NATS_OK)
        status = natsConnection_JetStream(&link->jetstream, link->connection,
                                          &(jsOptions){.Wait = REQUEST_MS});
    return status;
}

bool link_connect(struct link *link, const struct cluster_access *access, struct error *error)
{
    if (!address_parse(&link->address, access->url, error))
        return false;
    link->uses_tls = link->address.needs_tls || access->authority || access->certificate;
    const char *campaign = link->address.campaign;
    link->prefix = format_string("truzz." PROTOCOL_VERSION ".%s.", campaign);
    link->streams[STREAM_FINDS] = format_string("truzz-" PROTOCOL_VERSION "-finds-%s", campaign);
    link->streams[STREAM_WORKERS] =
        format_string("truzz-" PROTOCOL_VERSION "-workers-%s", campaign);

    natsOptions *options = NULL;
    if (!check(link, natsOptions_Create(&options), 0, error))
        return false;
    link->refused = !login_open(&link->login, options, access, error);
    bool ok = !link->refused && check(link, dial(link, options), 0, error);
    natsOptions_Destroy(options);
    return ok;
}

bool link_was_refused(const struct link *link)
{
    return link->refused;
}

static natsStatus create(struct link *link, enum stream stream, jsErrCode *code)
{
    bool finds = stream == STREAM_FINDS;
    char *subject = format_string("%s%s", link->prefix, finds ? "find.>" : TOPIC_WORKER "*");
    jsStreamConfig config;
    jsStreamConfig_Init(&config);
    config.Name = link->streams[stream];
    config.Subjects = (const char *[]){subject};
    config.SubjectsLen = 1;
    config.Storage = js_FileStorage;
    config.MaxMsgs = finds ? MAX_FINDS : MAX_WORKERS;
    config.MaxMsgSize = finds ? MAX_FIND_BYTES : MAX_REPORT_BYTES;
    config.MaxMsgsPerSubject = 1;
    config.Discard = finds ? js_DiscardNew : js_DiscardOld;
    config.DiscardNewPerSubject = finds;
    natsStatus status = js_AddStream(NULL, link->jetstream, &config, NULL, code);
    free(subject);
    return *code == JSStreamNameExistErr ? NATS_OK : status;
}

// A stream that is there stays as it is: its owner may have given it replicas or limits.
static bool provide(struct link *link, enum stream stream, struct error *error)
{
    jsStreamInfo *info = NULL;
    jsErrCode code = 0;
    natsStatus status =
        js_GetStreamInfo(&info, link->jetstream, link->streams[stream], NULL, &code);
    jsStreamInfo_Destroy(info);
    if (code == JSStreamNotFoundErr)
        status = create(link, stream, &code);
    return check(link, status, code, error);
}

bool link_provide(struct link *link, struct error *error)
{
    return provide(link, STREAM_FINDS, error) && provide(link, STREAM_WORKERS, error);
}

static jsStreamInfo *ask_about(struct link *link, enum stream stream, const char *subjects,
                               struct error *error)
{
    jsStreamInfo *info = NULL;
    jsErrCode code = 0;
    jsOptions options = {.Stream.Info.SubjectsFilter = subjects};
    natsStatus status =
        js_GetStreamInfo(&info, link->jetstream, link->streams[stream], &options, &code);
    if (code == JSStreamNotFoundErr)
        error_set(error, "the server has no campaign named %s", link->address.campaign);
    else
        check(link, status, code, error);
    return info;
}

bool link_state(struct link *link, enum stream stream, struct stream_state *state,
                struct error *error)
{
    jsStreamInfo *info = ask_about(link, stream, NULL, error);
    if (!info)
        return false;
    *state =
        (struct stream_state){(uint64_t)info->Created, info->State.FirstSeq, info->State.LastSeq};
    jsStreamInfo_Destroy(info);
    return true;
}

size_t link_capacity(const struct link *link)
{
    return (size_t)natsConnection_GetMaxPayload(link->connection);
}

bool link_put(struct link *link, const char *topic, const void *data, size_t size,
              struct error *error)
{
    char *subject = format_string("%s%s", link->prefix, topic);
    jsErrCode code = 0;
    natsStatus status = js_Publish(NULL, link->jetstream, subject, data, (int)size, NULL, &code);
    free(subject);
    // A full stream has the same code.
    if (code == JSStreamStoreFailedErr && strstr(complaint(status), "per subject"))
        return true;
    // Nobody listens on the subject of a stream that has just been deleted.
    return status == NATS_NO_RESPONDERS ? fail(error, "the campaign's stream is gone")
                                        : check(link, status, code, error);
}

static const char *topic_of(const struct link *link, const char *subject)
{
    size_t length = strlen(link->prefix);
    return subject && strncmp(subject, link->prefix, length) == 0 ? subject + length : "";
}

static bool deliver(struct link *link, natsStatus status, jsErrCode code, natsMsg *message,
                    struct nats_message *nats_message, struct error *error)
{
    natsMsg_Destroy(link->message);
    link->message = message;
    *nats_message = (struct nats_message){.data = ""};
    if (status == NATS_OK) {
        nats_message->topic = topic_of(link, natsMsg_GetSubject(message));
        nats_message->size = (size_t)natsMsg_GetDataLength(message);
        nats_message->data = nats_message->size ? natsMsg_GetData(message) : "";
        nats_message->time = (uint64_t)natsMsg_GetTime(message);
        return true;
    }
    // The server answered and libnats could not parse it. Asking again would not get us past it.
    if (code == 0 && (status == NATS_ERR || status == NATS_INVALID_ARG)) {
        nats_message->topic = "";
        return true;
    }
    return code == JSNoMessageFoundErr || check(link, status, code, error);
}

bool link_get(struct link *link, enum stream stream, uint64_t sequence,
              struct nats_message *nats_message, struct error *error)
{
    natsMsg *message = NULL;
    jsErrCode code = 0;
    natsStatus status =
        js_GetMsg(&message, link->jetstream, link->streams[stream], sequence, NULL, &code);
    return deliver(link, status, code, message, nats_message, error);
}

bool link_get_topic(struct link *link, enum stream stream, const char *topic,
                    struct nats_message *nats_message, struct error *error)
{
    char *subject = format_string("%s%s", link->prefix, topic);
    natsMsg *message = NULL;
    jsErrCode code = 0;
    natsStatus status =
        js_GetLastMsg(&message, link->jetstream, link->streams[stream], subject, NULL, &code);
    free(subject);
    return deliver(link, status, code, message, nats_message, error);
}

static bool is_worker_topic(const char *topic)
{
    if (strncmp(topic, TOPIC_WORKER, strlen(TOPIC_WORKER)) != 0)
        return false;
    const char *name = topic + strlen(TOPIC_WORKER);
    size_t length = strspn(name, NAME_CHARACTERS);
    return length > 0 && length <= MAX_WORKER_NAME && !name[length];
}

struct topic *link_workers(struct link *link, size_t *count, struct error *error)
{
    char *filter = format_string("%s" TOPIC_WORKER "*", link->prefix);
    jsStreamInfo *info = ask_about(link, STREAM_WORKERS, filter, error);
    free(filter);
    if (!info)
        return NULL;

    const jsStreamStateSubjects *subjects = info->State.Subjects;
    size_t listed = subjects ? MIN((size_t)subjects->Count, MAX_WORKERS) : 0;
    struct topic *topics = allocate(listed, sizeof *topics);
    *count = 0;
    for (size_t i = 0; i < listed; i++) {
        const char *topic = topic_of(link, subjects->List[i].Subject);
        if (is_worker_topic(topic))
            snprintf(topics[(*count)++].text, sizeof topics->text, "%s", topic);
    }
    jsStreamInfo_Destroy(info);
    return topics;
}
