// SPDX-License-Identifier: MIT
/* A program that knows nothing of the profiler. */
#include <stdio.h>
#include <stdlib.h>

#define COUNT 100000

static int numbers[COUNT];

static int compare(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

int main(void)
{
	for (int i = 0; i < COUNT; i++)
		numbers[i] = i * 7919 % COUNT;
	qsort(numbers, COUNT, sizeof(*numbers), compare);
	printf("median %d\n", numbers[COUNT / 2]);
	return 0;
}
