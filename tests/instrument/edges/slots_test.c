#include <criterion/criterion.h>

#include "../../translate/fixture.h"
#include "base/memory.h"
#include "instrument/edges/slots.h"

Test(slots, ids_follow_first_hits_and_forged_ones_add_nothing)
{
    struct fixture fixture;
    fixture_open(&fixture, "\x90\x90\x90", 3);
    struct slots slots = {0};
    struct edge_table table = {0};
    uint32_t a = slots_take(&slots, &fixture.space, CODE, CODE + 1);
    uint32_t b = slots_take(&slots, &fixture.space, CODE, CODE + 2);
    cr_expect_eq(slots_take(&slots, &fixture.space, CODE, CODE + 1), a);
    cr_expect_eq(slots_take(&slots, &fixture.space, CODE, 0x1000), NO_SLOT);

    const struct slot_hit forged[] = {{1, 9}, {a, 0}, {b, 5}, {b, 5}, {b + 1, 9}, {UINT32_MAX, 9}};
    struct edge_hit named[COUNT_OF(forged)];
    uint64_t branches = 0;
    cr_assert_eq(slots_name(&slots, &table, forged, COUNT_OF(forged), named, &branches), 1);
    cr_expect(named[0].id == 0 && named[0].count == 5 && branches == 5);
    cr_expect_eq(table.edges[0].to.address, CODE_ADDRESS + 2);

    const struct slot_hit both[] = {{a, 1}, {b, 2}};
    cr_assert_eq(slots_name(&slots, &table, both, COUNT_OF(both), named, &branches), 2);
    cr_expect(named[0].id == 1 && named[1].id == 0);
    edge_table_close(&table);
    slots_close(&slots);
    fixture_close(&fixture);
}
