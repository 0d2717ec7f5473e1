// SPDX-License-Identifier: GPL-2.0-only
/* Samples one function of three, and saves to the file in its argument. */
#include <stdio.h>

#include <mark/profile.h>

#include "../spin.h"

NAMED(unwanted, void)
{
	spin_cpu_ms(51);
}

NAMED(wanted, void)
{
	spin_cpu_ms(50);
}

static void tell(const char *what, int result)
{
	printf("%s: %s\n", what, result ? mark_last_error() : "done");
}

int main(int argc, char **argv)
{
	unwanted();
	tell("stop", mark_profile_stop());
	tell("start", mark_profile_start(20000));
	tell("start", mark_profile_start(500));
	tell("start", mark_profile_start(0));
	wanted();
	tell("stop", mark_profile_stop());
	unwanted();
	tell("save", mark_profile_save(argv[argc - 1]));
	return 0;
}
