// SPDX-License-Identifier: MIT
/* There is no malloc() in sight, and yet each cycle allocates. */
#include "control_loop.h"

static int compare(const void *a, const void *b)
{
	double left = *(const double *)a, right = *(const double *)b;

	return (left > right) - (left < right);
}

static double filter(double reading)
{
	static double window[WINDOW], sorted[WINDOW];
	static int oldest;

	window[oldest] = reading;
	oldest = (oldest + 1) % WINDOW;
	memcpy(sorted, window, sizeof(sorted));
	qsort(sorted, WINDOW, sizeof(*sorted), compare);
	return sorted[WINDOW / 2];
}
