#include "base/secret.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/variables.h"

// A short word counts only whole, which spares KEYBOARD, MONKEY, AUTHOR and BYPASS.
static const char secret_words[] =
    "*TOKEN *SECRET *SECRETS *PASSWORD* *PASSWD* *PASSPHRASE* *CREDENTIAL* PASSCODE KEY KEYS "
    "*APIKEY *ACCESSKEY *SECRETKEY *PRIVATEKEY *PRIVKEY *AUTHKEY *LICENSEKEY *MASTERKEY SSHKEY "
    "NKEY AUTH OAUTH AUTHORIZATION BEARER COOKIE COOKIES CRED CREDS DSN JWT OTP TOTP WEBHOOK "
    "SSHPASS DBPASS";
// Elsewhere in a name these mean other things, as in PASS_COUNT.
static const char secret_fatal_message[] = "PASS PAT PW PWD";
static const char secret_names[] =
    "XAUTHORITY KRB5CCNAME GPG_AGENT_INFO BW_SESSION OP_SESSION_* PGPASSFILE";
static const char harmless_names[] = "PWD AFL_TOKEN_FILE AFL_TARGET_ENV";

// A word is a run of letters, or in camel case one hump of it.
static bool has_secret_word(const char *name)
{
    size_t size = strcspn(name, "="), length = 0;
    char *word = allocate(size + 1, 1);
    bool found = false;
    for (size_t i = 0; i < size && !found; i++) {
        unsigned char letter = (unsigned char)name[i], next = (unsigned char)name[i + 1];
        if (!isalpha(letter))
            continue;
        word[length++] = (char)toupper(letter);
        if (!isalpha(next) || (islower(letter) && isupper(next))) {
            word[length] = '\0';
            bool is_last = i + 1 + strspn(name + i + 1, "_0123456789") == size;
            found = variable_matches(word, secret_words) ||
                    (is_last && variable_matches(word, secret_fatal_message));
            length = 0;
        }
    }
    free(word);
    return found;
}

static const char *password_in_url(const char *value, size_t *length)
{
    for (const char *at = value; (at = strstr(at, "://"));) {
        at += strlen("://");
        const char *end = memrchr(at, '@', strcspn(at, "/ \t\n"));
        const char *colon = end ? memchr(at, ':', (size_t)(end - at)) : NULL;
        if (colon && end > colon + 1) {
            *length = (size_t)(end - colon - 1);
            return colon + 1;
        }
    }
    return NULL;
}

const char *password_in(const char *value, size_t *length)
{
    static const char *const keys[] = {"password=", "passwd=", "secret=", "token=", "accountkey="};
    const char *password = password_in_url(value, length);
    for (size_t i = 0; !password && i < COUNT_OF(keys); i++) {
        const char *key = strcasestr(value, keys[i]);
        *length = key ? strcspn(key + strlen(keys[i]), "&; \t\n") : 0;
        password = *length ? key + strlen(keys[i]) : NULL;
    }
    return password;
}

bool variable_is_secret(const char *assignment)
{
    const char *equals = strchr(assignment, '=');
    size_t length;
    if (!equals || !equals[1] || variable_matches(assignment, harmless_names))
        return false;
    return has_secret_word(assignment) || variable_matches(assignment, secret_names) ||
           password_in(equals + 1, &length) || strstr(equals, "PRIVATE KEY-----");
}
