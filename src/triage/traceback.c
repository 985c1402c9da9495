#include "triage/traceback.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

// How well a goroutine's frames explain the end of the program.
enum relevance {
    RELEVANCE_NONE,
    RELEVANCE_LIBRARY, // none is the program's own
    RELEVANCE_WAITER,  // it only waits for other goroutines
    RELEVANCE_FULL,
};

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static const char *next_line(const char *line)
{
    const char *end = strchrnul(line, '\n');
    return *end ? end + 1 : end;
}

// The first element of each package's path in the standard library.
static bool is_standard(const char *function)
{
    static const char roots[] =
        " archive bufio bytes cmp compress container context crypto database debug embed encoding"
        " errors expvar flag fmt go hash html image index internal io iter log maps math mime net"
        " os panic path plugin reflect regexp runtime slices sort strconv strings sync syscall"
        " testing text time unicode unique vendor weak ";
    char root[32];
    size_t length = strcspn(function, "./");
    snprintf(root, sizeof root, " %.*s ", (int)length, function);
    const char *slash = strchr(function, '/');
    bool has_domain = slash && function + length < slash; // as in go.uber.org/zap
    return !has_domain && strstr(roots, root);
}

static bool is_run_time(const char *function)
{
    return strcmp(function, "panic") == 0 || starts_with(function, "runtime.") ||
           starts_with(function, "internal/");
}

// FUNCTION(ARGUMENTS)
// <tab>FILE:LINE [+0xOFFSET fp=0x... sp=0x... pc=0xADDRESS]
static bool take_frame(struct traceback_frame *frame, const char *line)
{
    const char *place = next_line(line), *end = strchrnul(place, '\n');
    const char *arguments = memrchr(line, '(', (size_t)(place - line));
    const char *colon = memrchr(place, ':', (size_t)(end - place));
    if (*place != '\t' || !arguments || !colon || starts_with(line, "created by "))
        return false;
    const char *counter = memmem(colon, (size_t)(end - colon), " pc=0x", strlen(" pc=0x"));
    struct source_line *source = &frame->source;
    snprintf(source->function, sizeof source->function, "%.*s", (int)(arguments - line), line);
    snprintf(source->file, sizeof source->file, "%.*s", (int)(colon - place - 1), place + 1);
    source->line = (int)(strtoul(colon + 1, NULL, 10) & INT32_MAX);
    frame->address = counter ? strtoull(counter + strlen(" pc="), NULL, 16) : 0;
    return true;
}

static size_t first_not(const struct traceback *traceback, size_t from, bool (*test)(const char *))
{
    while (from < traceback->count && test(traceback->frames[from].source.function))
        from++;
    return from;
}

// A deferred function that panics in its turn runs on top of the frames of the first panic.
static enum relevance take_goroutine(struct traceback *traceback, const char *heading)
{
    size_t last_panic = 0;
    bool waits = memmem(heading, strcspn(heading, "\n"), "(no cases)", strlen("(no cases)"));
    traceback->count = 0;
    for (const char *line = next_line(heading);
         *line && *line != '\n' && traceback->count < TRACEBACK_MAX_FRAMES;
         line = next_line(line)) {
        struct traceback_frame *frame = &traceback->frames[traceback->count];
        if (!take_frame(frame, line))
            continue;
        if (strcmp(frame->source.function, "panic") == 0)
            last_panic = traceback->count;
        waits |= strcmp(frame->source.function, "sync.(*WaitGroup).Wait") == 0;
        traceback->count++;
    }
    traceback->raiser = first_not(traceback, last_panic, is_run_time);
    traceback->culprit = first_not(traceback, traceback->raiser, is_standard);
    if (traceback->culprit < traceback->count)
        return waits && !last_panic ? RELEVANCE_WAITER : RELEVANCE_FULL;
    if (traceback->raiser == traceback->count)
        traceback->raiser = 0;
    traceback->culprit = traceback->raiser;
    return traceback->count ? RELEVANCE_LIBRARY : RELEVANCE_NONE;
}

// The last before the frames. What the program itself has printed may look like one, and may have
// left its line unfinished.
static const char *find_message(const char *errors)
{
    static const char *const headings[] = {"panic: ", "fatal error: "};
    const char *frames = strstr(errors, " fp=0x"), *message = NULL;
    for (const char *line = errors; frames && line < frames; line = next_line(line)) {
        for (size_t i = 0; *line != '\t' && i < COUNT_OF(headings); i++) {
            const char *found = memmem(line, strcspn(line, "\n"), headings[i], strlen(headings[i]));
            message = found ? found : message;
        }
    }
    return message;
}

// The goroutine that failed comes first. A deadlock has none, and names them all.
bool traceback_find(struct traceback *traceback, const char *errors)
{
    const char *message = find_message(errors), *best = NULL;
    if (!message)
        return false;
    snprintf(traceback->message, sizeof traceback->message, "%.*s", (int)strcspn(message, "\n"),
             message);
    enum relevance best_relevance = RELEVANCE_NONE;
    enum relevance enough =
        strstr(traceback->message, "deadlock!") ? RELEVANCE_FULL : RELEVANCE_LIBRARY;
    for (const char *at = message; best_relevance < enough && (at = strstr(at, "\ngoroutine "));) {
        enum relevance relevance = take_goroutine(traceback, ++at);
        if (relevance > best_relevance) {
            best = at;
            best_relevance = relevance;
        }
    }
    return best && take_goroutine(traceback, best) != RELEVANCE_NONE;
}
