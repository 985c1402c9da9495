#include "sync/nats/login.h"

#include <stdlib.h>
#include <string.h>

#include "base/draft.h"
#include "base/file.h"
#include "base/memory.h"
#include "sync/nats/protocol.h"

enum {
    MAX_FILE_BYTES = 4 << 20 // room for a bundle of every public authority
};

// libnats puts these into its JSON greeting as they are.
static char *escape(const char *text)
{
    struct draft draft;
    FILE *out = draft_open(&draft);
    for (; text && *text; text++)
        fprintf(out, (unsigned char)*text < ' ' || strchr("\"\\", *text) ? "\\u%04x" : "%c", *text);
    return draft_finish(&draft);
}

static bool set_secrets(natsOptions *options, const struct secrets *secrets, struct error *error)
{
    char *name = escape(secrets->user ? secrets->user : secrets->token);
    char *password = escape(secrets->password);
    natsStatus status = secrets->user    ? natsOptions_SetUserInfo(options, name, password)
                        : secrets->token ? natsOptions_SetToken(options, name)
                                         : NATS_OK;
    free(password);
    free(name);
    return status == NATS_OK || fail(error, "%s", natsStatus_GetText(status));
}

static natsStatus sign(char **complaint, unsigned char **signature, int *size, const char *nonce,
                       void *context)
{
    (void)complaint;
    struct login *login = context;
    natsStatus status =
        nonce ? nats_Sign(login->nkey.seed, nonce, signature, size) : NATS_CONNECTION_AUTH_FAILED;
    login->lost_signature = status == NATS_OK && **signature == 0;
    return status;
}

static natsStatus give_jwt(char **jwt, char **complaint, void *context)
{
    (void)complaint;
    *jwt = format_string("%s", ((const struct login *)context)->jwt);
    return NATS_OK;
}

// libnats's own reader of these files fails on CRLF.
static bool load_keys(struct login *login, const char *path, struct error *error)
{
    uint8_t *bytes;
    size_t size;
    if (!file_read(path, MAX_FILE_BYTES, &bytes, &size, error))
        return false;
    const char *text = (const char *)bytes, *jwt = strstr(text, "eyJ"); // {" in base 64
    if (jwt)
        login->jwt = format_string("%.*s", (int)strspn(jwt, NAME_CHARACTERS "."), jwt);
    bool found = nkey_find(&login->nkey, text);
    free(bytes);
    return found || fail(error, "%s holds no user's seed; that is %d characters and starts with SU",
                         path, NKEY_SEED_LENGTH);
}

static bool set_keys(struct login *login, natsOptions *options, const struct cluster_access *access,
                     struct error *error)
{
    const char *path = access->creds ? access->creds : access->nkey;
    if (!path)
        return true;
    if (!load_keys(login, path, error))
        return false;
    if (access->creds && !login->jwt)
        return fail(error, "%s holds no JWT; for a seed alone, use --cluster-nkey", path);
    natsStatus status =
        access->creds
            ? natsOptions_SetUserCredentialsCallbacks(options, give_jwt, login, sign, login)
            : natsOptions_SetNKey(options, login->nkey.public_key, sign, login);
    return status == NATS_OK || fail(error, "cannot use %s: %s", path, natsStatus_GetText(status));
}

// For the message: OpenSSL's for a missing file does not say that it is missing.
static bool is_readable(const char *path, struct error *error)
{
    uint8_t *text;
    size_t size;
    bool ok = file_read(path, MAX_FILE_BYTES, &text, &size, error);
    free(text);
    return ok;
}

static bool set_authority(natsOptions *options, const char *path, struct error *error)
{
    return is_readable(path, error) &&
           (natsOptions_LoadCATrustedCertificates(options, path) == NATS_OK ||
            fail(error, "%s holds no certificate; give --cluster-ca a PEM file", path));
}

static bool set_certificate(natsOptions *options, const char *path, const char *key,
                            struct error *error)
{
    return is_readable(path, error) && is_readable(key, error) &&
           (natsOptions_LoadCertificatesChain(options, path, key) == NATS_OK ||
            fail(error,
                 "%s and %s are not a certificate and its key; give --cluster-cert and "
                 "--cluster-key PEM files that belong together",
                 path, key));
}

bool login_open(struct login *login, natsOptions *options, const struct cluster_access *access,
                struct error *error)
{
    const char *key = access->key ? access->key : access->certificate;
    return set_secrets(options, &access->secrets, error) &&
           set_keys(login, options, access, error) &&
           (!access->authority || set_authority(options, access->authority, error)) &&
           (!access->certificate || set_certificate(options, access->certificate, key, error));
}

void login_close(struct login *login)
{
    free(login->jwt);
}
