#include <criterion/criterion.h>

#include "base/memory.h"
#include "fields/checksum.h"

Test(checksum, each_algorithm_gives_its_published_check_value)
{
    static const uint32_t checks[] = {0xcbf43926, 0x091e01de, 0xe3069283, 0xfc891918, 0x0376e6e7,
                                      0x89a1897f, 477,        0xbb3d,     0x4b37,     0x31c3,
                                      0x29b1,     0xfee8,     477};
    cr_assert_eq(checksum_algorithm_count, COUNT_OF(checks));
    for (size_t i = 0; i < checksum_algorithm_count; i++) {
        const uint8_t *text = (const uint8_t *)"123456789 and more";
        const char *name = checksum_algorithms[i].name;
        cr_expect_eq(checksum_of(i, (struct input){text, 9}), checks[i], "%s", name);
        cr_expect_eq(checksum_seek(i, (struct input){text, 18}, 2, checks[i]), 9, "%s", name);
    }
}
