// The parts that hosts are made of, one source file each.
#pragma once

#include "fuzz/host.h"

enum {
    WARM_QUEUE = 256 // entries, from which on NEUZZ relies on its network alone
};

// AFL's walk through the queue, which prefers favoured entries, and its performance score.
struct scheduler *afl_scheduler(void);

// AFLFast's: it favours, picks first and fuzzes hardest the entries whose paths are rarely run.
struct scheduler *power_scheduler(enum schedule schedule);

// NEUZZ's: entries at random, once the queue is warm, and until then as AFL picks them.
struct scheduler *draw_scheduler(void);

// Stacks 2^n operators, n between the two given.
struct mutator *stacking_mutator(uint32_t min_log2, uint32_t max_log2);

// MOPT's: particle swarms learn how often to draw each operator.
struct mutator *swarm_mutator(uint32_t pilot_runs, uint32_t core_runs, uint64_t random_seed);

// Wants a new edge, or a new hit-count bucket.
struct feedback *coverage_feedback(void);

// Deletes whatever does not change the entry's path, in its first round.
struct stage *trim_stage(void);

// Truzz's byte analysis, once for each entry. Stages that choose places at random, or walk
// through them, obey its protection.
struct stage *analysis_stage(void);

// The same within a time budget. An entry that is much like its parent borrows the parent's
// analysis, and bytes whose change makes the run very slow are protected too.
struct stage *thrifty_analysis_stage(void);

// Tries every value of the byte after one whose change brought new edges.
struct stage *sweep_stage(void);

// AFL's walking flips, sums, interesting values and tokens; in full, or within a budget.
struct stage *deterministic_stage(bool budgeted);

// Takes over a stage, and skips it from the time that nothing has been found for so long.
struct stage *pacemaker_stage(struct stage *inner, uint32_t lull_minutes);

// NEUZZ's: trains a network with so many hidden units on the queue, and follows its gradients.
struct stage *gradient_stage(uint32_t units, uint32_t epochs);

// Takes over a stage, and runs it only while that gradient stage has too little to go on.
struct stage *warm_up_stage(struct stage *inner, const struct stage *gradients);

// Random mutants of the entry, and of its crosses with other entries.
struct stage *havoc_stage(struct mutator *mutator);
struct stage *splice_stage(struct mutator *mutator);
