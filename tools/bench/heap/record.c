// SPDX-License-Identifier: MIT
/* Preloaded into a program of one thread, writes its calls to descriptor 9. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "plan.h"

#define TRACE_FD 9

void *libc_realloc(void *block, size_t bytes) __asm__("__libc_realloc");

/* Before each block. */
struct label {
	size_t slot;
	size_t padding;
};

static struct call calls[4096];
static size_t nr_calls;

static uint32_t spare_slots[4 << 20];
static size_t nr_spare, nr_slots;

static __attribute__((destructor)) void flush(void)
{
	if (write(TRACE_FD, calls, nr_calls * sizeof(*calls)) < 0)
		abort();
	nr_calls = 0;
}

static void note(size_t slot, size_t bytes)
{
	calls[nr_calls++] = (struct call){ .slot = slot, .bytes = bytes };
	if (nr_calls == sizeof(calls) / sizeof(*calls))
		flush();
}

void *realloc(void *block, size_t bytes)
{
	struct label *label = block ? (struct label *)block - 1 : NULL;

	label = libc_realloc(label, sizeof(*label) + bytes);
	if (!block)
		label->slot = nr_spare ? spare_slots[--nr_spare] : nr_slots++;
	note(label->slot, bytes ?: 1);
	return label + 1;
}

void *malloc(size_t bytes)
{
	return realloc(NULL, bytes);
}

void *calloc(size_t count, size_t size)
{
	return memset(malloc(count * size), 0, count * size);
}

void free(void *block)
{
	struct label *label = (struct label *)block - 1;

	if (!block)
		return;
	note(label->slot, 0);
	spare_slots[nr_spare++] = label->slot;
	libc_realloc(label, 0);
}
