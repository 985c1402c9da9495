#include "cli/launch_variables.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/secret.h"
#include "cli/variable_notes.h"
#include "store/run_line.h"
#include "store/target_variables.h"

static bool same_text(const char *a, const char *b)
{
    return a && b && strcmp(a, b) == 0;
}

// Setting one of the two to nothing asks for none of the campaign's.
static const char *stored_setting(const struct archive_setup *setup, const char *name)
{
    return same_text(getenv(name), "") ? NULL : variable_value(setup->afl.items, name);
}

static bool recall(struct variables *stored, const struct archive_setup *setup, const char *here,
                   struct error *error)
{
    for (size_t i = 0; i < setup->afl.count; i++)
        if (variable_is_for_afl_run_time(setup->afl.items[i]))
            variables_put(stored, setup->afl.items[i]);
    variables_put_all(stored, setup->environment.items);
    if (!variables_put_afl(stored, stored_setting(setup, "AFL_PRELOAD"),
                           stored_setting(setup, "AFL_TARGET_ENV"), error))
        return fail(error, "the campaign's %s; AFL_TARGET_ENV= leaves it out", error->message);
    variables_anchor(stored, setup->directory ? setup->directory : here);
    return true;
}

// A variable that the campaign's shell had too says nothing new. Without a record of that shell,
// what AFL_TARGET_ENV gave may have been meant to override it.
static bool is_meant(const char *ours, const struct archive_setup *setup)
{
    return setup->has_environment && !variable_matches(ours, LOGIN_VARIABLES " TMPDIR PWD") &&
           !variable_is_secret(ours) &&
           !same_text(variable_value(setup->environment.items, ours), strchr(ours, '=') + 1);
}

// A profile may set the lists for reasons of its own, so the campaign's entries stay behind ours.
static void prefer(struct variables *variables, const char *ours, const char *stored)
{
    const char *value = strchr(ours, '=') + 1;
    char *joined = NULL;
    if (*value && *stored && variable_matches(ours, "LD_LIBRARY_PATH LD_PRELOAD"))
        joined = format_string("%s:%s", value, stored);
    else if (variable_matches(ours, "*SAN_OPTIONS"))
        joined = format_string("%s:%s", stored, value);
    variables_set(variables, ours, joined ? joined : value);
    free(joined);
}

// A variable of the locale that is empty counts as unset.
static void weigh_ours(struct variables *stored, const struct archive_setup *setup, FILE *notes)
{
    for (char **ours = environ; *ours; ours++) {
        const char *value = variable_value(stored->items, *ours), *equals = strchr(*ours, '=');
        if (!equals)
            continue;
        if (!value && setup->has_environment && variable_matches(*ours, LOCALE_VARIABLES)) {
            variables_set(stored, *ours, "");
        } else if (value && !same_text(value, equals + 1) && is_meant(*ours, setup)) {
            fprintf(notes, "%.*s is set here, and comes before the campaign's\n",
                    variable_name_length(*ours), *ours);
            prefer(stored, *ours, value);
        }
    }
}

static void put_unless_inherited(struct variables *variables, const char *assignment)
{
    if (!variable_matches(assignment, LOGIN_VARIABLES) ||
        !same_text(variable_value(environ, assignment), strchr(assignment, '=') + 1))
        variables_put(variables, assignment);
}

static void note_list(FILE *notes, const char *before, const struct variables *variables)
{
    if (!variables->count)
        return;
    fputs(before, notes);
    run_line_put_variables(notes, variables->items);
    fputc('\n', notes);
}

// What this command was started with: the inherited ones fill gaps, and AFL's two override.
static bool add_ours(struct variables *variables, struct error *error)
{
    launch_variables_complete(variables, NULL);
    return variables_put_afl(variables, getenv("AFL_PRELOAD"), getenv("AFL_TARGET_ENV"), error);
}

bool launch_variables_gather(struct variables *variables, const struct options *typed,
                             const struct archive_setup *setup, const char *here, FILE *notes,
                             struct error *error)
{
    struct variables stored = {0};
    bool ok = recall(&stored, setup, here, error);
    weigh_ours(&stored, setup, notes);
    for (size_t i = 0; i < stored.count; i++)
        put_unless_inherited(variables, stored.items[i]);
    variables_close(&stored);

    // A variable can load code, and the user has vouched for the target alone.
    if (typed->target && typed->no_sandbox) {
        note_list(notes,
                  "outside the sandbox, a target that you name gets none of the campaign's "
                  "variables; if you trust the folder, put them in AFL_TARGET_ENV:",
                  variables);
        variables_close(variables);
    }
    bool inherits = variables->count;
    ok = ok && add_ours(variables, error);
    variables_anchor(variables, here);
    if (inherits)
        note_list(notes, "the target runs with", variables);
    return ok;
}

void launch_variables_complete(struct variables *variables, const struct target *target)
{
    struct variables ours = {0};
    target_variables_choose(&ours, target);
    for (size_t i = 0; i < ours.count; i++)
        if (!variable_matches(ours.items[i], LOGIN_VARIABLES) &&
            !variable_value(variables->items, ours.items[i]))
            variables_put(variables, ours.items[i]);
    variables_close(&ours);
}
