// Passwords and tokens, taken out of the command line and the environment before anything else
// sees those. So no record, message, target or `ps` can give them away.
#pragma once

// Each may be NULL. There is a user or a token, never both.
struct secrets {
    char *user, *password, *token;
};

// Cuts `USER:PASSWORD@` or `TOKEN@` out of the value of --cluster, in place, and wipes the
// variables that hold secrets. The URL's win over NATS_USER, NATS_PASSWORD and NATS_TOKEN.
struct secrets secrets_take(char *const *words);
void secrets_close(struct secrets *secrets);
