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
    bool keeps = harness->signature.keeps_arguments;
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
    return true;
}

struct harness *harness_open(struct program *program, const char *function, struct error *error)
{
    struct harness *harness = allocate(1, sizeof *harness);
    harness->program = program;
    harness->fd = -1;
    struct error why;
    if (!(signature_parse(&harness->signature, function, &why) ||
          fail(error, "cannot use --function: %s", why.message)) ||
        !module_list_add(&harness->own_module, program->path, MODULE_EXECUTABLE, error) ||
        !choose_form(harness, error)) {
        harness_close(harness);
        return NULL;
    }
    program->executable = harness->form == DRIVER_AS_PRELOAD ? program->path : DRIVER_PATH;
    program->calls =
        harness->signature.inputs & 1U << STEP_PATH ? CALLS_FUNCTION_WITH_PATH : CALLS_FUNCTION;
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
    signature_close(&harness->signature);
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
           signature_add_text(&harness->signature, found.module->path, &place->module, error);
}

static bool resolve_callee(struct harness *harness, const struct module_list *modules, size_t index,
                           struct error *error)
{
    struct plan *plan = &harness->signature.plan;
    const struct callee_name *callee = &harness->signature.callees[index];
    struct found_function found;
    if (!lookup_function(modules, basename(harness->program->command[0]), callee->name, &found,
                         error)) {
        // A parameter list has types in it, and a class before it or a pointer within.
        if (*callee->why_whole.message && !strstr(callee->name, "const*") &&
            !strstr(callee->name, "char*"))
            error_set(error, "cannot use --function: %s", callee->why_whole.message);
        return false;
    }
    if (!place_function(harness, found, &plan->callees[index], error))
        return false;
    if (plan->callee_count > 1 || strcmp(callee->name, FUZZ_TARGET_FUNCTION) != 0)
        return true;
    plan->is_libfuzzer = true;
    found.address = harness->signature.keeps_arguments
                        ? 0
                        : image_function(&found.module->image, "LLVMFuzzerInitialize");
    return place_function(harness, found, &plan->initialize, error);
}

static bool resolve_static(struct harness *harness, struct error *error)
{
    struct signature *signature = &harness->signature;
    struct plan *plan = &signature->plan;
    const struct image *image = image_of(harness);
    plan->main.address = lookup_main(image);
    plan->malloc.address = image_function(image, "malloc");
    plan->fdopen.address = image_function(image, "fdopen");
    plan->fflush.address = image_function(image, "fflush");
    if (!plan->main.address && !signature->keeps_arguments)
        return fail(error,
                    "cannot find the main of %s, before which its constructors run; add a _ to the "
                    "arguments, so that it runs up to the function",
                    harness->program->path);
    return plan->fdopen.address || !(signature->inputs & 1U << STEP_FILE) ||
           fail(error,
                "%s is static and has no fdopen to make a `file` with; use _ to keep its own",
                harness->program->path);
}

bool harness_resolve(struct harness *harness, const struct module_list *modules,
                     struct error *error)
{
    for (size_t i = 0; i < harness->signature.plan.callee_count; i++)
        if (!resolve_callee(harness, modules, i, error))
            return false;
    return harness->form != DRIVER_AS_LOADER || resolve_static(harness, error);
}

static bool complete_plan(const struct harness *harness, struct harness_options options,
                          struct signature *whole, struct error *error)
{
    struct plan *plan = &whole->plan;
    *whole = harness->signature;
    plan->flushes = options.flushes;
    if (options.only_loads) {
        plan->callee_count = plan->once.count = plan->each_run.count = 0;
        plan->initialize.address = 0;
    } else if (whole->keeps_arguments) {
        plan->starts_on_stdin = options.starts_on_stdin;
        if (!signature_add_text(whole, options.start_path, &plan->start_input, error))
            return false;
    }
    return signature_add_text(whole, harness->program->path, &plan->target, error);
}

bool harness_write(struct harness *harness, struct harness_options options, struct error *error)
{
    static const char *const forms[][2] = {
        [DRIVER_AS_PRELOAD] = {driver_preload, driver_preload_end},
        [DRIVER_AS_HOST] = {driver_host, driver_host_end},
        [DRIVER_AS_LOADER] = {driver_loader, driver_loader_end},
    };
    const char *form = forms[harness->form][0];
    size_t size = (size_t)(forms[harness->form][1] - form);
    off_t offset = (const char *)memmem(form, size, DRIVER_MAGIC, sizeof DRIVER_MAGIC) - form;
    struct signature *whole = allocate(1, sizeof *whole);
    close_driver(harness);
    bool ok = complete_plan(harness, options, whole, error);
    if (ok) {
        harness->fd = file_in_memory(DRIVER_NAME);
        ok = (harness->fd >= 0 && file_write_all(harness->fd, form, size) &&
              pwrite(harness->fd, &whole->plan, sizeof whole->plan, offset) == sizeof whole->plan &&
              fcntl(harness->fd, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_SHRINK | F_SEAL_GROW) == 0) ||
             fail(error,
                  "cannot make the driver: %s; check `ulimit -a` and the sysctl vm.memfd_noexec",
                  strerror(errno));
    }
    free(whole);

    snprintf(harness->path, sizeof harness->path, "/proc/self/fd/%d", harness->fd);
    harness->driver =
        (struct module){harness->path, DRIVER_NAME, .role = MODULE_DRIVER, .why_not = "ours"};
    return ok && image_open(&harness->driver.image, harness->path, error);
}
