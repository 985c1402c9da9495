#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/file.h"
#include "base/memory.h"
#include "pt/trace_file.h"
#include "tests/pt/fixture.h"

static const struct trace_setup setup = {{6, 0x9e, 10}, {{0x1000, 0x2000}, {5, 6}}, 2, 0x1234};

// Writes a trace of `module` and returns the file's bytes.
static struct bytes record(const char *module)
{
    struct trace_file file = {TRACE_FROM_SOFTWARE, setup, 6, (const uint8_t *)"packets",
                              .packet_size = 7};
    struct error error;
    cr_assert(trace_file_add_module(&file, module, 0x10000000, true, &error));
    cr_assert(trace_file_add_module(&file, module, 0x50000000, false, &error));
    char folder[] = "/tmp/truzz-trace-XXXXXX";
    char *path = format_string("%s/a trace", mkdtemp(folder));
    cr_assert(trace_file_write(&file, path, &error), "%s", error.message);
    cr_assert(trace_file_write(&file, path, &error));
    cr_assert_not(trace_file_write(&file, folder, &error));

    struct bytes bytes = {0};
    cr_assert(file_read(path, 4096, &bytes.data, &bytes.size, &error));
    cr_assert(unlink(path) == 0 && rmdir(folder) == 0, "a draft was left behind");
    cr_assert_not(trace_file_write(&file, path, &error));
    cr_assert_not_null(strstr(error.message, "cannot write"));
    free(path);
    trace_file_close(&file);
    return bytes;
}

static bool read_bytes(struct trace_file *file, const uint8_t *data, size_t size,
                       struct error *error)
{
    char *path = memory_file(data, size);
    bool ok = trace_file_read(file, path, error);
    close((int)strtol(basename(path), NULL, 10));
    free(path);
    return ok;
}

Test(trace_file, round_trip)
{
    struct bytes bytes = record("/proc/self/exe");
    struct trace_file file;
    struct error error;
    cr_assert(read_bytes(&file, bytes.data, bytes.size, &error), "%s", error.message);
    cr_assert(file.origin == TRACE_FROM_SOFTWARE && file.capture_flaws == 6);
    cr_assert(file.setup.cpu.model == 0x9e && file.setup.count_from == 0x1234);
    cr_assert_eq(file.setup.filter_count, 2);
    cr_assert_arr_eq(file.setup.filters, setup.filters, sizeof setup.filters);
    cr_assert(file.packet_size == 7 && memcmp(file.packets, "packets", 7) == 0);

    struct code_images images = {0};
    cr_assert(trace_file_load_images(&file, &images, &error), "%s", error.message);
    cr_assert_eq(images.count, 2);
    cr_assert(images.items[0]->traced && images.items[0]->bias == 0x10000000);
    cr_assert(!images.items[1]->traced && images.items[1]->bias == 0x50000000);
    code_images_close(&images);
    trace_file_close(&file);
    free(bytes.data);
}

Test(trace_file, a_changed_module_is_noticed)
{
    char *module = memory_file("before", 6);
    struct bytes bytes = record(module);
    FILE *out = fopen(module, "w");
    cr_assert(out && fputs("after!", out) >= 0 && fclose(out) == 0);

    struct trace_file file;
    struct error error;
    cr_assert(read_bytes(&file, bytes.data, bytes.size, &error));
    cr_assert_not(trace_file_load_images(&file, &(struct code_images){0}, &error));
    cr_assert_not_null(strstr(error.message, "has changed"));
    trace_file_close(&file);
    free(bytes.data);
    free(module);
}

Test(trace_file, every_cut_and_every_changed_byte_is_refused)
{
    struct bytes bytes = record("/proc/self/exe");
    struct trace_file file;
    struct error error;
    for (size_t i = 0; i < bytes.size; i++) {
        cr_assert_not(read_bytes(&file, bytes.data, i, &error));
        bytes.data[i] ^= 2;
        cr_assert_not(read_bytes(&file, bytes.data, bytes.size, &error));
        const char *cause = i < 8 ? "not a trace file" : i < 12 ? "has trace format" : "damaged";
        cr_assert_not_null(strstr(error.message, cause), "%s", error.message);
        bytes.data[i] ^= 2;
    }
    free(bytes.data);
}

Test(trace_file, damage_under_a_good_checksum_stays_within_bounds)
{
    struct bytes original = record("/proc/self/exe");
    uint64_t random = 9;
    int taken = 0;
    for (int round = 0; round < 3000; round++) {
        struct bytes bytes = {duplicate(original.data, original.size), original.size - 8, 0};
        damage(&bytes, &random);
        uint64_t checksum = XXH3_64bits(bytes.data, bytes.size);
        memcpy(bytes.data + bytes.size, &checksum, 8);

        struct trace_file file;
        struct error error;
        if (read_bytes(&file, bytes.data, bytes.size + 8, &error)) {
            cr_assert_eq(file.packets + file.packet_size, file.contents + bytes.size);
            cr_assert_leq(file.setup.filter_count, TRACE_FILTER_LIMIT);
            trace_file_close(&file);
            taken++;
        }
        free(bytes.data);
    }
    cr_assert(taken > 100 && taken < 2900);
    free(original.data);
}
