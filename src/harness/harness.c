#include "harness/harness.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "harness/lookup.h"
#include "model/sysroot.h"

extern const char driver_preload[], driver_preload_end[], driver_host[], driver_host_end[],
    driver_loader[], driver_loader_end[];

static const struct image *image_of(const struct harness *harness)
{
    return &harness->own_module.items[0]->image;
}

static bool choose_form(struct harness *harness, struct error *error)
{
    const struct program *program = harness->program;
    const char *soname = image_of(harness)->soname;
    bool keeps = harness->signature->keeps_arguments;
    if (program->is_library && keeps)
        return fail(error,
                    "%s is a library, so no program passes anything for _ to keep; name the "
                    "program that uses it",
                    program->path);
    // Some libraries can be run too, to print their version.
    if (program->is_library || (soname && strstr(soname, ".so") && !keeps))
        harness->form = DRIVER_AS_HOST;
    else
        harness->form = program->interpreter ? DRIVER_AS_PRELOAD : DRIVER_AS_LOADER;
    return harness->form != DRIVER_AS_PRELOAD ||
           image_holds_text(image_of(harness), "__libc_start_main") ||
           fail(error,
                "%s does not start through the C library, so its functions cannot be called; fuzz "
                "it without --function, or name a library that it uses",
                program->path);
}

struct harness *harness_open(struct program *program, const char *function, struct error *error)
{
    struct harness *harness = allocate(1, sizeof *harness);
    *harness = (struct harness){signature_open(function, error), program, .fd = -1};
    if (!harness->signature ||
        !module_list_add(&harness->own_module, program->path, MODULE_EXECUTABLE, error) ||
        !choose_form(harness, error)) {
        harness_close(harness);
        return NULL;
    }
    program->executable = harness->form == DRIVER_AS_PRELOAD ? program->path : DRIVER_PATH;
    program->calls = plan_uses_input_as(&harness->signature->plan, STEP_PATH)
                         ? CALLS_FUNCTION_WITH_PATH
                         : CALLS_FUNCTION;
    return harness;
}

static void close_driver(struct harness *harness)
{
    if (harness->fd >= 0)
        close(harness->fd);
    image_close(&harness->driver.image);
    harness->fd = -1;
}

void harness_close(struct harness *harness)
{
    if (!harness)
        return;
    close_driver(harness);
    signature_close(harness->signature);
    module_list_close(&harness->own_module);
    free(harness);
}

// A sanitizer's run-time must come before libc, and the host would load it after.
const char *harness_preload(const struct harness *harness)
{
    const char *first = image_of(harness)->first_library;
    if (harness->form == DRIVER_AS_HOST)
        return first && module_is_sanitizer(first) ? first : NULL;
    return harness->form == DRIVER_AS_PRELOAD ? DRIVER_PATH : NULL;
}

static bool place_function(struct harness *harness, struct found_function found,
                           struct function_place *place, struct error *error)
{
    *place = (struct function_place){0, found.indirect, found.address};
    bool is_program =
        strcmp(found.module->path, harness->program->path) == 0 && harness->form != DRIVER_AS_HOST;
    return is_program ||
           plan_add_text(&harness->signature->plan, found.module->path, &place->module, error);
}

static bool place_if_named(struct harness *harness, const struct module *module, const char *name,
                           struct function_place *place, struct error *error)
{
    struct found_function found = {module, image_function(&module->image, name), false};
    return !found.address || place_function(harness, found, place, error);
}

// In a stripped program, only libFuzzer's code shows where the harness is.
static bool resolve_libfuzzer(struct harness *harness, const struct module_list *modules,
                              struct error *error)
{
    struct plan *plan = &harness->signature->plan;
    struct fuzz_target target = harness->program->fuzz_target;
    struct found_function found = {modules->items[0], target.test_one_input, false};
    if (!target.test_one_input) {
        if (!lookup_function(modules, "", FUZZ_TARGET_FUNCTION, &found, error))
            return false;
        target = startup_named_target(&found.module->image);
    }
    // A program that runs up to the function has done that itself.
    struct found_function initialize = {
        found.module, harness->signature->keeps_arguments ? 0 : target.initialize, false};
    plan->is_libfuzzer = true;
    return place_function(harness, found, &plan->callees[0], error) &&
           place_function(harness, initialize, &plan->initialize, error) &&
           place_if_named(harness, found.module, FUZZ_MUTATOR_FUNCTION, &plan->mutator, error) &&
           place_if_named(harness, found.module, FUZZ_CROSS_OVER_FUNCTION, &plan->cross_over,
                          error) &&
           place_if_named(harness, found.module, FUZZ_HAVOC_FUNCTION, &plan->havoc, error);
}

static bool resolve_callees(struct harness *harness, const struct module_list *modules,
                            struct error *error)
{
    struct signature *signature = harness->signature;
    const char *alias = basename(harness->program->command[0]);
    if (signature->plan.callee_count == 1 &&
        strcmp(signature->callees[0], FUZZ_TARGET_FUNCTION) == 0)
        return resolve_libfuzzer(harness, modules, error);
    for (size_t i = 0; i < signature->plan.callee_count; i++) {
        struct found_function found;
        if (!lookup_function(modules, alias, signature->callees[i], &found, error) ||
            !place_function(harness, found, &signature->plan.callees[i], error))
            return false;
    }
    return true;
}

static bool resolve_static(struct harness *harness, struct error *error)
{
    struct plan *plan = &harness->signature->plan;
    const struct image *image = image_of(harness);
    const char *path = harness->program->path;
    bool keeps = harness->signature->keeps_arguments;
    plan->main.address = startup_main(image);
    plan->malloc.address = image_function(image, "malloc");
    plan->fopen.address = image_function(image, "fopen");
    plan->fflush.address = image_function(image, "fflush");
    if (!plan->main.address && !keeps)
        return fail(error,
                    "cannot find the main of %s, before which its constructors run; add a _ to the "
                    "arguments, so that it runs up to the function",
                    path);
    if (plan->callees[0].indirect && keeps)
        return fail(error,
                    "%s is static, and chooses the code of %.200s only as it starts; name the "
                    "function that it chooses",
                    path, harness->signature->callees[0]);
    return plan->fopen.address || !plan_uses_input_as(plan, STEP_FILE) ||
           fail(error,
                "%s is static and shows no fopen to make a `file` with; use _ to keep its own",
                path);
}

bool harness_resolve(struct harness *harness, const struct module_list *modules,
                     struct error *error)
{
    return resolve_callees(harness, modules, error) &&
           (harness->form != DRIVER_AS_LOADER || resolve_static(harness, error));
}

static bool complete_plan(const struct harness *harness, struct harness_options options,
                          struct plan *plan, struct error *error)
{
    plan->flushes = options.flushes;
    if (options.only_loads) {
        plan->callee_count = plan->once.count = plan->each_run.count = 0;
        plan->initialize.address = 0;
    } else if (harness->signature->keeps_arguments) {
        plan->starts_on_stdin = options.starts_on_stdin;
        if (!plan_add_text(plan, options.start_path, &plan->start_input, error))
            return false;
    }
    return plan_add_text(plan, harness->program->path, &plan->target, error);
}

// The form's file has an empty plan among its data, which this one replaces.
static bool write_file(struct harness *harness, const struct plan *plan, struct error *error)
{
    static const struct {
        const char *start, *end;
    } forms[] = {
        [DRIVER_AS_PRELOAD] = {driver_preload, driver_preload_end},
        [DRIVER_AS_HOST] = {driver_host, driver_host_end},
        [DRIVER_AS_LOADER] = {driver_loader, driver_loader_end},
    };
    const char *form = forms[harness->form].start;
    size_t size = (size_t)(forms[harness->form].end - form);
    off_t offset = (const char *)memmem(form, size, DRIVER_MAGIC, sizeof DRIVER_MAGIC) - form;
    int fd = harness->fd = file_in_memory(DRIVER_NAME);
    if (fd < 0 || !file_write_all(fd, form, size) ||
        pwrite(fd, plan, sizeof *plan, offset) != sizeof *plan ||
        fcntl(fd, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_SHRINK | F_SEAL_GROW) != 0)
        return fail(error,
                    "cannot make the driver: %s; check `ulimit -a` and the sysctl vm.memfd_noexec",
                    strerror(errno));
    snprintf(harness->path, sizeof harness->path, "/proc/self/fd/%d", fd);
    harness->driver =
        (struct module){harness->path, DRIVER_NAME, .role = MODULE_DRIVER, .why_not = "ours"};
    return image_open(&harness->driver.image, harness->path, error);
}

// The host is built for this machine's glibc.
static bool check_loader(const struct harness *harness, struct error *error)
{
    const struct program *program = harness->program;
    if (harness->form != DRIVER_AS_HOST || !program->root)
        return true;
    char *loader = sysroot_realpath(program->root, harness->driver.image.interpreter);
    bool has_loader = loader;
    free(loader);
    return has_loader || fail(error,
                              "%s has no glibc to load %s with; name a program that uses the "
                              "library, with --function",
                              program->root, program->path);
}

bool harness_write(struct harness *harness, struct harness_options options, struct error *error)
{
    struct plan *plan = duplicate(&harness->signature->plan, sizeof *plan);
    close_driver(harness);
    bool ok = complete_plan(harness, options, plan, error) && write_file(harness, plan, error) &&
              check_loader(harness, error);
    free(plan);
    return ok;
}
