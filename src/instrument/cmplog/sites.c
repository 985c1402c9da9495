#include "instrument/cmplog/sites.h"

#include <stdlib.h>

#include "base/memory.h"
#include "instrument/cmplog/shared.h"

void sites_close(struct sites *sites)
{
    free(sites->items);
    map_close(&sites->by_address);
}

bool sites_put(struct sites *sites, uint64_t address, struct site site, uint32_t *id)
{
    *id = map_get(&sites->by_address, address, 0);
    if (*id == MAP_ABSENT) {
        if (sites->count == MAX_SITES)
            return false;
        RESERVE(sites->items, sites->capacity, sites->count + 1);
        *id = (uint32_t)sites->count++;
        map_put(&sites->by_address, address, 0, *id);
    }
    site.went_both_ways = sites->items[*id].went_both_ways;
    sites->items[*id] = site;
    return true;
}
