// Names that are hard to look up. This is compiled twice, once with SECOND defined.
#include "functions.h"

__attribute__((used)) CALLED static int twice(void)
{
    return __LINE__;
}

#ifdef SECOND

__attribute__((used)) CALLED static int shadowed(void)
{
    return __LINE__;
}

#else

int shadowed(void)
{
    return __LINE__;
}

int hostile(void) __asm__("\"clears\033[2J\"");

int hostile(void)
{
    return __LINE__;
}

#endif
