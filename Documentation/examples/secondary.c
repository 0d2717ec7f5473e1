// SPDX-License-Identifier: MIT
/* Strings that a function returns, and that nobody frees. */
#include <stdio.h>

#include <mark.h>

static const char *axis_name(int id)
{
	return mark_ss_printf("axis-%d", id);
}

static const char *report(int id, double position)
{
	return mark_ss_printf("%s is at %.1f", axis_name(id), position);
}

int main(void)
{
	for (int id = 1; id <= 3; id++) {
		MARK_SS_SCOPE;

		puts(report(id, id * 2.5));
	}
	printf("peak: %zu bytes\n", mark_ss_peak());
	return 0;
}
