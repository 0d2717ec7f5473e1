// SPDX-License-Identifier: GPL-2.0-only
/*
 * Takes its arguments as steps on the default pool or on an arena, and prints
 * what the shell tests ask about. CONFIG, if defined, goes into MARK_CONFIG.
 */
#include <err.h>
#include <mark/units.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <mark.h>

char buffer[100000];

#ifdef CONFIG
MARK_CONFIG(CONFIG);
#endif

static struct mark_pool *pool;
static char *block;

static size_t size(const char *text)
{
	size_t bytes;

	if (mark_parse_size(text, &bytes))
		errx(2, "%s", mark_last_error());
	return bytes;
}

static void check(bool ok)
{
	if (!ok)
		errx(1, "%s", mark_last_error());
}

static void create(const char *bytes, unsigned int flags)
{
#if MARK_SM >= 1
	pool = mark_as_pool(mark_arena_create("probe", size(bytes), flags));
	check(pool);
#endif
}

static void print_stats(void)
{
	static const char *const names[] = { "bounded", "resident", "locked",
					     "pinned", "kernel-seals" };
	struct mark_pool_stats stats;

	mark_pool_stats(pool, &stats);
	printf("%zu KiB", stats.size >> 10);
	for (size_t i = 0; i < sizeof(names) / sizeof(names[0]); i++)
		if (stats.guarantees >> i & 1)
			printf(" %s", names[i]);
	printf("\n");
}

static void print_kind(void)
{
	char *first = mark_alloc(pool, 64);

	mark_free(pool, first);
	printf("%s%s\n",
	       mark_alloc(pool, 64) == first ? "reuses" : "alloc-only",
	       first >= buffer && first < buffer + sizeof(buffer) ? " buffer" :
								    "");
}

/* Takes all it can before it touches any, as a program that starts up does. */
static void exhaust(void)
{
	char **newest = NULL, **next;
	size_t count = 0;

	for (; (next = mark_try_alloc(pool, 1 << 20)); newest = next, count++)
		*next = (char *)newest;
	for (; newest; newest = (char **)*newest)
		memset(newest + 1, 1, (1 << 20) - sizeof(*newest));
	printf("%zu MiB\n", count);
	mark_alloc(pool, 8 << 20);
}

static void go_on_in_child(void)
{
	int status;

	if (fork() && wait(&status) > 0)
		exit(!!status);
}

static void step(const char *name, const char *value)
{
	long page = getpagesize();

	if (!strcmp(name, "arena"))
		create(value, 0);
	else if (!strcmp(name, "pinned"))
		create(value, MARK_POOL_PINNED);
#if MARK_SM >= 3
	else if (!strcmp(name, "external"))
		pool = mark_external_pool();
#endif
	else if (!strcmp(name, "alloc"))
		block = strcpy(mark_alloc(pool, size(value)), "kept");
	else if (!strcmp(name, "reserve"))
		check(mmap(NULL, size(value), PROT_NONE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
	else if (!strcmp(name, "seal"))
		check(!mark_pool_seal(pool, size(value)));
	else if (!strcmp(name, "read"))
		puts(block);
	else if (!strcmp(name, "write"))
		*block = 'K';
	else if (!strcmp(name, "tail"))
		*(volatile char *)(block - 2 * page) = 1;
	else if (!strcmp(name, "unprotect"))
		puts(mprotect((void *)((uintptr_t)block & -page), page,
			      PROT_READ | PROT_WRITE) ?
			     "refused" :
			     "undone");
	else if (!strcmp(name, "stats"))
		print_stats();
	else if (!strcmp(name, "kind"))
		print_kind();
	else if (!strcmp(name, "exhaust"))
		exhaust();
	else if (!strcmp(name, "fork"))
		go_on_in_child();
	else if (!strcmp(name, "sh"))
		check(!system(value));
	else
		errx(2, "%s is unknown", name);
}

int main(int argc, char **argv)
{
	setbuf(stdout, NULL);
	pool = mark_default_pool();
	for (int i = 1; i < argc; i++) {
		const char *name = strsep(&argv[i], "=");

		step(name, argv[i]);
	}
	return 0;
}
