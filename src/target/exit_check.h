// The exits that are crashes, whatever the back end.
#pragma once

#include "exec/back_end.h"

struct exit_check *exit_check_open(const struct executor_setup *setup);
void exit_check_close(struct exit_check *check);
