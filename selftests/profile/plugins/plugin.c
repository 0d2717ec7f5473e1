// SPDX-License-Identifier: GPL-2.0-only
/* A plug-in that works in a function called NAME, and in its constructor. */
#include <stdlib.h>

#include "../spin.h"

#ifndef NAME
#define NAME plugin
#endif

NAMED(NAME, uint64_t ms)
{
	spin_cpu_ms(ms);
}

static __attribute__((constructor)) void plugin_constructor(void)
{
	if (getenv("SLOW_CONSTRUCTOR"))
		spin_cpu_ms(50);
}
