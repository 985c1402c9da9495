#include "report/advice.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/draft.h"
#include "base/memory.h"

enum {
    CLUE_MAX_BYTES = 44,
};

static struct excerpt excerpt_of(const struct blocker *blocker)
{
    return excerpt_of_decision(&blocker->module_coverage->cfg, blocker->block);
}

static bool calls(const struct excerpt *excerpt, const char *pattern)
{
    return excerpt->call && excerpt->call->import &&
           fnmatch(pattern, excerpt->call->import->name, FNM_EXTMATCH) == 0;
}

bool is_error_handling(const struct blocker *blocker)
{
    struct excerpt excerpt = excerpt_of(blocker);
    return calls(&excerpt, "@(?(m|c|re)alloc|reallocarray|str?(n)dup|mmap*|?(f|fd)open?(64)|"
                           "?(f|l)stat*|?(f)close|?(f)write|fflush|ferror|tmpfile*|isatty)");
}

static char *advice_on_call(const struct cfg *cfg, const struct excerpt *excerpt)
{
    const struct cfg_block *call = excerpt->call;
    if (calls(excerpt, "?(__)@(?(f|p)read*|fgets*|?(f)getc*|getline|getdelim|recv*|?(f|l)seek*)"))
        return format_string("it tests the result of %s, so try a longer seed, or one whose sizes "
                             "and offsets are right",
                             call->import->name);
    if (calls(excerpt, "@(str|mem|wcs|b)*@(cmp|str|mem)"))
        return format_string("it tests the result of %s, so put the word that it wants in a seed "
                             "or a dictionary (-x)",
                             call->import->name);
    if (calls(excerpt, "?(secure_)getenv"))
        return format_string("it tests the environment, so set the variable that it asks for");
    char *callee = call->import ? format_string("%s", call->import->name)
                   : call->target == NO_BLOCK
                       ? format_string("a function")
                       : function_label(&cfg->functions[cfg->blocks[call->target].function]);
    char *advice = format_string(
        "it tests the result of %s, so add a seed that passes the checks in there (-i)", callee);
    free(callee);
    return advice;
}

char *advice_for(const struct blocker *blocker)
{
    struct excerpt excerpt = excerpt_of(blocker);
    if (!blocker->inputs)
        return format_string("it comes before the input is read, so try other options");
    if (is_error_handling(blocker))
        return format_string("it handles a failure of %s, which an input can seldom cause",
                             excerpt.call->import->name);
    if (blocker->kind == BLOCKER_CASE)
        return format_string("add a seed that uses this case of the switch (-i)");
    if (excerpt.call)
        return advice_on_call(&blocker->module_coverage->cfg, &excerpt);
    if (excerpt.reads_global)
        return format_string("it tests a global variable, so try the option or the kind of seed "
                             "that sets it");
    if (excerpt.constant)
        return format_string("it compares with 0x%" PRIx64 ", so add a seed that has such a value "
                             "there (-i), or a dictionary (-x)",
                             excerpt.constant);
    return format_string("add a seed that uses what lies behind it (-i), or try other options");
}

struct figure blocker_habit(const struct blocker *blocker)
{
    struct figure habit;
    if (blocker->kind == BLOCKER_CASE)
        snprintf(habit.text, sizeof habit.text, "never takes table entry %u", blocker->entry);
    else
        snprintf(habit.text, sizeof habit.text, "%s jumps",
                 blocker->kind == BLOCKER_NEVER_TAKEN ? "never" : "always");
    return habit;
}

char *blocker_decision(const struct blocker *blocker)
{
    struct excerpt excerpt = excerpt_of(blocker);
    struct draft draft;
    draft_open(&draft);
    for (size_t i = 0; i < excerpt.count; i++)
        fprintf(draft.out, "%s%s", i ? "; " : "", excerpt.lines[i].text);
    return draft_finish(&draft);
}

char *clue_squeezed(const char *text)
{
    char *copy = allocate(strlen(text) + 1, 1), *end = copy;
    for (; *text; text++) {
        if (!strchr(" \t\n", *text))
            *end++ = *text;
        else if (end > copy && text[1] && !strchr(" \t\n", text[1]))
            *end++ = ' ';
    }
    return copy;
}

char *clues_line(const struct clues *clues)
{
    struct draft draft;
    draft_open(&draft);
    for (size_t i = 0; i < clues->string_count; i++) {
        char *text = clue_squeezed(clues->strings[i]);
        fprintf(draft.out, "%s\"%.*s%s\"", i ? ", " : "", CLUE_MAX_BYTES, text,
                strlen(text) > CLUE_MAX_BYTES ? "..." : "");
        free(text);
    }
    for (size_t i = 0; !clues->string_count && i < clues->call_count; i++)
        fprintf(draft.out, "%s%.*s", i ? ", " : "", CLUE_MAX_BYTES, clues->calls[i]);
    return draft_finish(&draft);
}
