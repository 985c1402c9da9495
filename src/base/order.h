// For the functions that qsort is given.
#pragma once

// -1, 0 or 1, with no overflow.
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
