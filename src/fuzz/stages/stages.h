// The stages.
#pragma once

#include "fuzz/host.h"

// Deletes whatever does not change the entry's path, in its first round.
struct stage *trim_stage(void);

// These take over a trimming stage, for the entries that they cannot trim in their own way.
struct stage *grammar_trim_stage(const struct grammar *grammar, struct stage *fallback);
struct stage *custom_trim_stage(struct custom_mutators *mutators, struct stage *fallback);

// Mutates derivation trees, within a time budget.
struct stage *given_grammar_stage(const struct grammar *grammar);

// The same for entries that are text, if a trial shows that one of the built-in grammars fits.
struct stage *guessed_grammar_stage(void);

// Runs the mutants of each custom mutator.
struct stage *custom_stage(struct custom_mutators *mutators);

// Truzz's byte analysis, once for each entry. Stages that choose places at random, or walk
// through them, obey its protection.
struct stage *analysis_stage(void);

// The same within a time budget. An entry with a field map is protected by that, one that is much
// like its parent borrows the parent's analysis, and bytes whose change makes the run very slow are
// protected too.
struct stage *thrifty_analysis_stage(void);

// Infers the fields of binary entries, or has them inherit a map, which then gives their
// protection.
struct stage *fields_stage(void);

// Takes over a stage, whose inputs then keep the checksums of the entry's map true.
struct stage *checksummed_stage(struct stage *inner);

// Tries every value of the byte after one whose change brought new edges.
struct stage *sweep_stage(void);

// AFL's walking flips, sums, interesting values and tokens; in full, or within a budget.
struct stage *deterministic_stage(bool budgeted);

// Takes over a stage, and skips it from the time that nothing has been found for so long.
struct stage *pacemaker_stage(struct stage *inner, uint32_t lull_minutes);

// Takes over a stage, and runs it from a time budget with this share of the campaign's effort.
struct stage *budgeted_stage(struct stage *inner, uint32_t percent);

// Takes over a mutator, and runs as many of its mutants as the entry has energy for.
struct stage *havoc_stage(struct mutator *mutator);

// The same on crosses with other entries. The mutator is another stage's.
struct stage *splice_stage(struct mutator *mutator);

// Takes over a mutator, and runs it for as long as it finds new edges. Time budgets are measured
// against this stage.
struct stage *open_ended_stage(struct mutator *mutator);
