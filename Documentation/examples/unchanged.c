// SPDX-License-Identifier: MIT
/* A program that has never heard of libmark, and trusts its input. */
#include <alloca.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv)
{
	size_t length = argc > 1 ? strtoul(argv[1], NULL, 0) : 20;
	char *rule = alloca(length + 1);

	memset(rule, '=', length);
	rule[length] = '\0';
	puts(rule);
	return 0;
}
