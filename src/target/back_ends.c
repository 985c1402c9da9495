#include "target/back_ends.h"

#include <string.h>

#define LIST_BACK_END(back_end, name) &(back_end),

static const struct back_end *const back_ends[] = {BACK_ENDS(LIST_BACK_END) NULL};

const struct back_end *back_end_named(const char *name)
{
    for (size_t i = 0; back_ends[i]; i++)
        if (strcmp(back_ends[i]->name, name) == 0)
            return back_ends[i];
    return NULL;
}

#define OPTIONS_REMEDY "use --trace translate"

static bool fits_options(const struct back_end *back_end, const struct target_config *config,
                         struct error *cause)
{
    if (config->keep_packets && !back_end->makes_packets)
        return fail(cause, "it makes no packets");
    if (config->reset == RESET_RESTORE && !back_end->sees_system_calls)
        return fail(cause, "--reset restore needs to see every system call, which only the "
                           "translator does");
    if ((config->modules.trace || config->modules.skip) && !back_end->has_addresses)
        return fail(cause,
                    "its map does not tell modules apart, as --module and --skip-module need");
    if (config->function && !back_end->takes_driver)
        return fail(cause, "it runs the program from its main, and --function does not");
    if (config->input_place && !back_end->sees_system_calls)
        return fail(cause, "only the translator can put each input where --input says");
    return true;
}

bool back_end_check_options(const struct target_config *config, struct error *error)
{
    struct error cause;
    return !config->trace || fits_options(config->trace, config, &cause) ||
           fail(error, "cannot use --trace %s: %s; " OPTIONS_REMEDY, config->trace->name,
                cause.message);
}

bool back_end_fits(const struct back_end *back_end, const struct target_config *config,
                   const struct program *program, struct error *cause, const char **remedy)
{
    *remedy = OPTIONS_REMEDY;
    if (!fits_options(back_end, config, cause))
        return false;
    *remedy = back_end->remedy;
    return !back_end->check || back_end->check(config, program, cause);
}

static bool fits(const struct back_end *back_end, const struct target_config *config,
                 const struct program *program)
{
    struct error cause;
    const char *remedy;
    return back_end_fits(back_end, config, program, &cause, &remedy);
}

const struct back_end *back_end_first(const struct target_config *config,
                                      const struct program *program, const char **why)
{
    for (size_t i = 0; back_ends[i]; i++) {
        *why = back_ends[i]->suits ? back_ends[i]->suits(config, program) : NULL;
        if (*why && fits(back_ends[i], config, program))
            return back_ends[i];
    }
    *why = NULL;
    return &translate_back_end;
}

const struct back_end *back_end_rival(const struct back_end *other,
                                      const struct target_config *config,
                                      const struct program *program)
{
    const struct target_config plain = {.input_place = config->input_place};
    if (other != &afl_back_end && fits(&afl_back_end, &plain, program))
        return &afl_back_end;
    if (other != &translate_back_end)
        return &translate_back_end;
    return fits(&pt_back_end, &plain, program) ? &pt_back_end : &pt_soft_back_end;
}
