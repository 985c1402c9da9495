// Puts afl_custom_post_process between the fuzzer and each of its executors. The queue holds inputs
// as the mutators made them; a fault is saved as the target saw it.
#pragma once

#include "custom/post_processor.h"
#include "fuzz/fuzzer.h"

// Replaces the executors in `setup`. NULL if no custom mutator has that hook.
struct post_processing *post_processing_open(struct fuzzer_setup *setup);
// These all accept NULL.
void post_processing_close(struct post_processing *processing);

// What the target is given for this input. Valid until the next run.
struct input post_processing_apply(struct post_processing *processing, struct input input);

// For saved faults, which have been through the hooks already.
void post_processing_suspend(struct post_processing *processing, bool is_suspended);
