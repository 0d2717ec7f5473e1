// SPDX-License-Identifier: GPL-2.0-only
/* Prints what the functions of shapes.S give, and some with odd arguments. */
#include <stdio.h>

#define APART __attribute__((noipa))

struct big {
	long words[200];
};

int shape_relative(void);
int shape_branch(int value);
int shape_long_branch(int value);
int shape_loop(const int *pages, int count);
int shape_call(int value);
int shape_indirect(int value, int (*function)(int value));
int shape_tail(int value);
long keeps_registers(void);
int early_call(int value, int (*function)(int value));
void crowded(void);
int twice(int value);

static APART long double shape_arguments(struct big big, double a, float b,
					 long double c)
{
	return big.words[199] + a + b + c;
}

int main(void)
{
	static const struct big big = { .words[199] = 100 };
	static int pages[40][1024];

	crowded();
	printf("%d %d %d %d %d %d %d %d %d %ld %d %.2Lf\n", shape_relative(),
	       shape_branch(0), shape_branch(3), shape_long_branch(0),
	       shape_long_branch(4), shape_loop(pages[0], 40), shape_call(2),
	       shape_indirect(3, twice), shape_tail(8), keeps_registers(),
	       early_call(1, twice), shape_arguments(big, 0.5, 0.25f, 20));
	return 0;
}
