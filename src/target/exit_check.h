// The exits that are crashes, whatever the back end.
#pragma once

#include "target/target.h"

// The harness must outlive the check.
struct exit_check *exit_check_open(const struct harness *harness);
void exit_check_close(struct exit_check *check);
