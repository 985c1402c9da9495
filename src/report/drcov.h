// The blocks that have run, in DynamoRIO's drcov format: version 2 with a module table of version
// 2, which is what Lighthouse, Cartographer and Dragon Dance all read.
#pragma once

#include <stdio.h>

#include "report/coverage_map.h"

void drcov_write(FILE *out, const struct coverage_map *coverage_map);
