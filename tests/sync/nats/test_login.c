// Every way of logging in to a real server, and of being refused by one.
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "keys.h"
#include "server.h"
#include "sync/nats/link.h"

WORKSPACE_SUITE(login);

static const char locks[] = GUEST("locks");

#define JOIN(...)                                                                                  \
    TRUZZ("-i", "server.conf", "-o", "out", "-E", "20", "--cluster", __VA_ARGS__, "--", locks)

static void expect_joined(struct result result)
{
    expect_message(&result, "sharing with the cluster");
    cr_expect_null(strstr(result.err.bytes, "may lack"), "%s", result.err.bytes);
    expect_success(result);
}

static void expect_refused(struct result result, const char *words)
{
    expect_status(&result, 1);
    expect_message(&result, words);
    cr_expect_null(strstr(result.err.bytes, "hush"));
    result_close(&result);
}

static void expect_no_secret_on_disk(void)
{
    struct result found = RUN("/bin/grep", "-r", "--exclude=id:*", "hush", "out");
    expect_status(&found, 1);
    result_close(&found);
}

// The guest crashes on every input if it can see a secret.
Test(login, by_password)
{
    struct server server = {0};
    server_start(&server, JETSTREAM "authorization { user: ann, password: 'hush\"@/\\' }");
    char *wrong = format_string("nats://ann:hush@127.0.0.1:%u", server.port);
    char *right = format_string("nats://ann:hush%%22@/\\@127.0.0.1:%u", server.port);
    expect_refused(JOIN(server.url), "NATS_PASSWORD");
    expect_refused(JOIN(wrong), "NATS_PASSWORD");
    expect_joined(JOIN(right));
    expect_no_secret_on_disk();

    setenv("NATS_USER", "ann", true);
    setenv("NATS_PASSWORD", "hush\"@/\\", true);
    expect_joined(JOIN(server.url));
    expect_no_secret_on_disk();
    expect_success(TRUZZ("status", "--cluster", server.url));
    free(right);
    free(wrong);
    job_kill(&server.job);
}

Test(login, by_token)
{
    struct server server = {0};
    server_start(&server, JETSTREAM "authorization { token: hush }");
    setenv("NATS_TOKEN", "hush-not", true);
    expect_refused(JOIN(server.url), "NATS_TOKEN");
    setenv("NATS_TOKEN", "hush", true);
    expect_joined(JOIN(server.url));
    expect_no_secret_on_disk();
    job_kill(&server.job);
}

Test(login, by_nkey)
{
    struct key user = key_make('U', 1);
    char *config =
        format_string(JETSTREAM "authorization { users: [{nkey: %s}] }", user.public_key);
    struct server server = {0};
    server_start(&server, config);
    free(config);
    write_text("right.nk", user.seed);
    write_text("wrong.nk", key_make('U', 2).seed);
    expect_refused(JOIN(server.url, "--cluster-nkey", "wrong.nk"), "--cluster-nkey");
    expect_refused(JOIN(server.url, "--cluster-nkey", "server.conf"), "holds no user's seed");
    expect_joined(JOIN(server.url, "--cluster-nkey", "right.nk"));
    job_kill(&server.job);
}

// One signature in 256 begins with a NUL.
Test(login, by_nkey_every_time)
{
    struct key user = key_make('U', 1);
    char *config =
        format_string(JETSTREAM "authorization { users: [{nkey: %s}] }", user.public_key);
    struct server server = {0};
    server_start(&server, config);
    free(config);
    write_text("user.nk", user.seed);
    for (int i = 0; i < 1000; i++) {
        struct link *link = link_open();
        struct error error;
        struct cluster_access access = {.url = server.url, .nkey = "user.nk"};
        cr_assert(link_connect(link, &access, &error), "login %d: %s", i, error.message);
        link_close(link);
    }
    job_kill(&server.job);
}

#define UNLIMITED "\"subs\":-1,\"data\":-1,\"payload\":-1"

Test(login, by_creds)
{
    struct key operator= key_make('O', 1), system = key_make('A', 2), account = key_make('A', 3);
    struct key user = key_make('U', 4);
    char *tokens[] = {
        key_sign(&operator, & operator, "\"type\":\"operator\""),
        key_sign(&operator, & system, "\"type\":\"account\""),
        key_sign(&operator, & account,
                 "\"type\":\"account\",\"limits\":{" UNLIMITED ",\"conn\":-1,\"imports\":-1,"
                 "\"disk_storage\":-1,\"streams\":-1}"),
        key_sign(&account, &user, "\"type\":\"user\"," UNLIMITED),
    };
    char *config = format_string(JETSTREAM "operator: %s\nsystem_account: %s\nresolver: MEMORY\n"
                                           "resolver_preload { %s: %s, %s: %s }",
                                 tokens[0], system.public_key, system.public_key, tokens[1],
                                 account.public_key, tokens[2]);
    char *creds = format_string("-----BEGIN NATS USER JWT-----\r\n%s\r\n"
                                "------END NATS USER JWT------\r\n\r\n"
                                "-----BEGIN USER NKEY SEED-----\r\n%s\r\n"
                                "------END USER NKEY SEED------\r\n",
                                tokens[3], user.seed);
    write_text("user.creds", creds);
    struct server server = {0};
    server_start(&server, config);
    expect_refused(JOIN(server.url), "--cluster-creds");
    expect_joined(JOIN(server.url, "--cluster-creds", "user.creds"));
    job_kill(&server.job);
    for (size_t i = 0; i < COUNT_OF(tokens); i++)
        free(tokens[i]);
    free(creds);
    free(config);
}

// Each is its own authority.
static void make_certificate(const char *certificate, const char *key)
{
    require_program("/usr/bin/openssl");
    expect_success(RUN("/usr/bin/openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj",
                       "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate,
                       "-keyout", key));
}

#define CLIENT "--cluster-cert", "client.pem", "--cluster-key", "client.key"

Test(login, over_tls)
{
    make_certificate("server.pem", "server.key");
    make_certificate("client.pem", "client.key");
    struct server server = {0};
    server_start(&server, JETSTREAM "tls { cert_file: server.pem, key_file: server.key,"
                                    "      ca_file: client.pem, verify: true, timeout: 60 }");
    char *url = format_string("tls://127.0.0.1:%u", server.port);
    char *other_name = format_string("tls://localhost:%u", server.port);
    expect_refused(JOIN(url, CLIENT), "--cluster-ca");
    expect_refused(JOIN(other_name, CLIENT, "--cluster-ca", "server.pem"), "host's name");
    expect_refused(JOIN(url, "--cluster-ca", "server.pem"), "--cluster-cert");
    expect_refused(JOIN(url, "--cluster-ca", "absent.pem"), "cannot read absent.pem");
    expect_joined(JOIN(url, CLIENT, "--cluster-ca", "server.pem"));
    free(other_name);
    free(url);
    job_kill(&server.job);
}

Test(login, to_a_server_without_tls_or_jetstream)
{
    struct server server = {0};
    server_start(&server, "# plain\n");
    char *url = format_string("tls://127.0.0.1:%u", server.port);
    expect_refused(JOIN(url), "the server has no TLS");
    expect_refused(JOIN(server.url), "JetStream is off");
    free(url);
    job_kill(&server.job);
}
