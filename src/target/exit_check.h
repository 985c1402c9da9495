// The exits that are crashes, whatever the back end.
#pragma once

#include "target/target.h"

// The target must outlive the check.
struct exit_check *exit_check_open(const struct target *target);
void exit_check_close(struct exit_check *check);
