// SPDX-License-Identifier: MIT
/* The same filter with no qsort(): one reading moves to its place in order. */
#include "control_loop.h"

static double filter(double reading)
{
	static double window[WINDOW], sorted[WINDOW];
	static int oldest;
	int at = 0;

	while (sorted[at] != window[oldest])
		at++;
	for (; at > 0 && sorted[at - 1] > reading; at--)
		sorted[at] = sorted[at - 1];
	for (; at < WINDOW - 1 && sorted[at + 1] < reading; at++)
		sorted[at] = sorted[at + 1];
	sorted[at] = reading;
	window[oldest] = reading;
	oldest = (oldest + 1) % WINDOW;
	return sorted[WINDOW / 2];
}
