// Campaigns on moody.c, with crashes that are put there by hand.
#pragma once

#include "system/command.h"

#define MOODY    GUEST("replay_moody")
#define BAD_MOOD "MOOD=it's \"bad\"\n"

// A command with variables: WITH("A=1", TRUZZ_PT, ...).
#define WITH(...) RUN("/usr/bin/env", __VA_ARGS__)
// What follows the variables in a campaign that ends at once; its options and target come next.
#define CAMPAIGN TRUZZ_PT, "-i", "seed", "-o", "out", "-E", "1"

// Opens a workspace that holds `seed`, and leaves this machine's variables behind.
void replay_workspace_open(void);
#define REPLAY_SUITE(name) TestSuite(name, .init = replay_workspace_open, .fini = workspace_close)

// Adds the crash id:REQUEST to an instance of `out`.
void plant(const char *instance, const char *request);

void expect_output(const struct result *result, const char *words);
void expect_no_mention(const struct result *result, const char *words);
// Expects this status and these words on stdout, and closes the result.
void expect_result(struct result result, int status, const char *words);

// The first reproduce line of triage's text. The caller frees it.
char *reproduce_line(const struct result *result);
// Expects one bug, whose line ends a shell with `status`, and closes the result.
void expect_one_bug(struct result result, int status);
