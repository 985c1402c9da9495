#include <criterion/criterion.h>

#include "fuzz/stages/steps.h"

Test(steps, stay_inside_the_input_and_never_repeat_a_value_of_a_lone_byte)
{
    for (uint32_t old = 0; old < 256; old++) {
        uint8_t byte = (uint8_t)old;
        uint8_t made[256] = {0};
        for (const struct step *step = steps; step < steps + step_count; step++)
            for (uint32_t variant = 0; variant < step_variants(step, NULL); variant++) {
                struct patch patch = {0};
                if (step->make(step, (struct step_site){{&byte, 1}, 0, NULL}, variant, &patch))
                    made[patch.bytes[0]] += (uint8_t)patch.size;
            }
        cr_assert_eq(made[old], 0);
        cr_assert(made[old ^ 0xff] && made[old ^ 0x18] && made[(old + 35) % 256]);
        cr_assert(old == 100 || made[100]);
        size_t repeats = 0;
        for (size_t value = 0; value < 256; value++)
            repeats += made[value] > 1;
        cr_assert_eq(repeats, 0);
    }
}
