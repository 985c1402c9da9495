// truzz-pt: picks the command, parses its options, runs it and ends as it says.
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/stop.h"
#include "cli/command.h"
#include "cli/manual.h"
#include "cli/standard_output.h"
#include "cli/variable_notes.h"
#include "exec/input/mode.h"
#include "harness/signature.h"

enum {
    EXIT_USAGE = 2
};

// The first is the default.
static const struct command *const commands[] = {
    &fuzz_command,   &edges_command,   &bytes_command,     &run_command,    &record_command,
    &decode_command, &compare_command, &triage_command,    &tmin_command,   &cmin_command,
    &status_command, &report_command,  &functions_command, &doctor_command, NULL,
};

static const struct command *find_command(const char *name)
{
    for (size_t i = 0; name && commands[i]; i++)
        if (strcmp(commands[i]->name, name) == 0)
            return commands[i];
    return NULL;
}

static void print_help(const struct command *command, bool named)
{
    if (!named)
        puts("truzz-pt fuzzes x86-64 Linux programs and libraries without recompiling them.\n");
    printf(named ? "Usage: truzz-pt %s %s" : "Usage: truzz-pt [%s] %s", command->name,
           command->synopsis);
    printf("%s\n\n%s", command_target_synopsis(command), command->description);
    if (command->groups & OPTIONS_TARGET)
        puts("In ARGS, @@ stands for the input file. Without it, the input is on stdin, or on\n"
             "the socket of a network server or client.");
    printf("\nExamples:\n%s", command->examples);
    if (!named) {
        puts("\nCommands (each has its own --help):");
        for (size_t i = 0; commands[i]; i++)
            printf("  %-11s%s\n", commands[i]->name, commands[i]->summary);
    }
    options_explain(stdout, command->groups);
}

// A bare first word with `--` somewhere after it is far likelier a mistyped command than a target.
static bool looks_like_command(char *const *words)
{
    if (!words[0] || words[0][0] == '-' || strchr(words[0], '/'))
        return false;
    while (*++words)
        if (strcmp(*words, "--") == 0)
            return true;
    return false;
}

static bool is_signature(const char *text, struct error *error)
{
    struct signature *signature = signature_open(text, error);
    bool ok = signature;
    signature_close(signature);
    return ok;
}

static bool understand(struct options *options, const struct command *command, bool named,
                       struct error *error)
{
    char *const *words = options->invocation + 1 + named;
    if (!named && looks_like_command(words))
        return fail(error, "unknown command '%s' (if it is the target, put -- before it)", *words);
    if (!options_parse(options, words, command->groups, error))
        return false;
    if (options->help || options->version || options->generate.given)
        return true;
    if (command->groups & OPTIONS_OPERAND && !options->operand && !options->cluster.url)
        return fail(error, "%s needs a campaign's folder, as in `truzz-pt %s truzz-out`",
                    command->name, command->name);
    if (command->groups & OPTIONS_TARGET && !options->target && !options->operand)
        return fail(error, "no target: name a program, as in `-- /usr/bin/readelf -a @@`");
    if (command->needs_input && !options->input)
        return fail(error, "%s needs an input: name it with -i", command->name);
    if (options->function && !is_signature(options->function, error))
        return false;
    struct target_config config = options_target(options);
    if (!input_mode_check(&config, error) || !back_end_check_options(&config, error))
        return false;
    return !command->check || command->check(options, error);
}

// Keeps a file that we open later from becoming stdout or stderr, if those were closed.
static void occupy_standard_descriptors(void)
{
    int fd;
    do
        fd = open("/dev/null", O_RDWR);
    while (fd >= 0 && fd <= STDERR_FILENO);
    if (fd >= 0)
        close(fd);
}

int main(int argc, char **argv)
{
    if (argc < 1)
        return EXIT_USAGE;
    occupy_standard_descriptors();
    struct standard_output output;
    standard_output_open(&output);

    const struct command *named = find_command(argv[1]);
    const struct command *command = named ? named : commands[0];
    struct options options = {.invocation = argv, .cluster.secrets = secrets_take(argv)};
    struct log log = {0};
    struct error error;
    int ending = 0;
    bool ok = true;

    if (!understand(&options, command, named, &error)) {
        log_note(&log, "%s; see `truzz-pt %s%s--help`", error.message, named ? named->name : "",
                 named ? " " : "");
        ending = W_EXITCODE(EXIT_USAGE, 0);
    } else if (options.help) {
        print_help(command, named);
    } else if (options.version) {
        puts("truzz-pt " TRUZZ_VERSION);
    } else if (options.generate.given) {
        manual_print((enum manual_kind)options.generate.value, commands, stdout);
    } else {
        stop_listen();
        if (command->groups & OPTIONS_TARGET)
            variable_notes_log(&log);
        ok = command->run(&options, &ending, &error);
    }
    secrets_close(&options.cluster.secrets);
    options_close(&options);

    struct error unwritten;
    bool written = standard_output_close(&output, &unwritten);
    if (!ok)
        log_note(&log, "%s", error.message);
    if (!written)
        log_note(&log, "%s", unwritten.message);
    if (!ok || !written)
        return EXIT_FAILURE;
    if (WIFSIGNALED(ending))
        stop_by_signal(WTERMSIG(ending));
    return WEXITSTATUS(ending);
}
