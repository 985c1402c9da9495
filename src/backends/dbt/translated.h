// The executor that runs a target under the translator.
#pragma once

#include "abi/shared.h"
#include "exec/back_end.h"

// Starts the target, with these clients: a CLIENT_BIT for each.
struct executor *translated_open(const struct executor_setup *setup, unsigned clients,
                                 struct error *error);

// Whether workers restore themselves from now on.
void translated_set_restore(struct executor *executor, bool restore);
const struct log *translated_log(const struct executor *executor);
// How many runs have ended in a restore.
uint64_t translated_restores(const struct executor *executor);
// What its runs have seen, if it was opened for a socket but with no endpoint.
const struct socket_search *translated_search(const struct executor *executor);
