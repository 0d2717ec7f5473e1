// SPDX-License-Identifier: GPL-2.0-only
/*
 * Takes the steps that its arguments name, around MARK_SEAL_REALTIME. After "rt:" or
 * "plain:" a step runs on a task of that kind, which was made before the seal. It
 * exits with 1 at the first step that goes wrong.
 */
#include <err.h>
#include <mark.h>
#include <mark/rt.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "heap/heap.h"
#include "pool/default.h"

#define LOADED_BYTES (24 << 20)

static struct helper {
	const char *prefix;
	int priority;
	const char *_Atomic step;
} helpers[] = { { "rt:", 10, NULL }, { "plain:", 0, NULL } };

static char *volatile loaded;

static bool allocates(void)
{
	void *volatile block = malloc(100);

	free(block);
	return block;
}

static bool allocates_in_scope(void)
{
	MARK_RT_SCOPE;

	return allocates();
}

static bool loads_in_scope(void)
{
	MARK_RT_SCOPE;

	return (loaded = malloc(LOADED_BYTES));
}

static bool allocates_if_allowed(void)
{
	MARK_RT_SCOPE;
	MARK_ALLOW_SCOPE;

	return allocates();
}

static void raise_in_scope(void *unused)
{
	MARK_RT_SCOPE;

	mark_alloc(mark_default_pool(), 1);
}

static bool raises_in_scope(void)
{
	struct mark_occurrence occurrence;

	return mark_call_guarded(raise_in_scope, NULL, &occurrence) &&
	       strstr(occurrence.message, "allocations are complete");
}

static long faults(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_minflt + usage.ru_majflt;
}

static bool uses_what_was_loaded(void)
{
	const long before = faults();

	memset(loaded, 1, LOADED_BYTES);
	free(loaded);
	return faults() == before;
}

static bool touches_a_new_page(void)
{
	char *page = mmap(NULL, 1, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	return ++*page;
}

static bool child_allocates(void)
{
	int status = 1;

	if (!fork())
		_exit(!allocates());
	wait(&status);
	return !status;
}

static bool delegates(struct helper *helper, const char *step)
{
	helper->step = step;
	while (helper->step)
		mark_delay(1000000);
	return true;
}

static _Atomic bool interrupting;

/* libmark calls this in the middle of changing the seal. */
pid_t getpid(void)
{
	if (atomic_exchange(&interrupting, false))
		delegates(&helpers[1], "served");
	return syscall(SYS_getpid);
}

static bool serves_during_shutdown(void)
{
	interrupting = true;
	mark_shutdown_begin();
	return !interrupting;
}

/* Frees on the real-time task while this thread has the heap's lock. */
static bool frees_past_the_lock(void)
{
	struct heap *heap = (struct heap *)mark_default.target;
	struct mark_pool_stats before, after;

	mark_pool_stats(mark_default_pool(), &before);
	loaded = malloc(1000);
	heap->kind->lock(heap);
	delegates(&helpers[0], "free");
	heap->kind->unlock(heap);
	mark_pool_stats(mark_default_pool(), &after);
	return loaded && after.used == before.used &&
	       !mark_pool_check(mark_default_pool());
}

#define STEP(name, result)               \
	do {                             \
		if (!strcmp(step, name)) \
			return result;   \
	} while (0)

static bool take(const char *step)
{
	for (struct helper *at = helpers; at < helpers + 2; at++)
		if (!strncmp(step, at->prefix, strlen(at->prefix)))
			return delegates(at, step + strlen(at->prefix));
	STEP("seal", !mark_seal(MARK_SEAL_REALTIME));
	STEP("seal-all", !mark_seal(0));
	STEP("shutdown", (mark_shutdown_begin(), true));
	STEP("shutdown-raced", serves_during_shutdown());
	STEP("free", (free(loaded), true));
	STEP("free-locked", frees_past_the_lock());
	STEP("small", (loaded = malloc(1000)));
	STEP("scope-no-load", !loads_in_scope());
	STEP("served", allocates());
	STEP("refused", !allocates());
	STEP("malloc", (allocates(), true));
	STEP("scope-served", allocates_in_scope());
	STEP("scope-refused", !allocates_in_scope());
	STEP("scope-raises", raises_in_scope());
	STEP("allowed", allocates_if_allowed());
	STEP("load", (loaded = calloc(1, LOADED_BYTES)));
	STEP("too-much", !(loaded = malloc((size_t)64 << 30)));
	STEP("touch", memset(loaded, 1, LOADED_BYTES));
	STEP("use", uses_what_was_loaded());
	STEP("fault", touches_a_new_page());
	STEP("drop",
	     !sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){ 0 }));
	STEP("fork", child_allocates());
	STEP("nap", (mark_delay(30000000), true));
	STEP("rise", !syscall(SYS_sched_setscheduler, 0, SCHED_RR,
			      &(struct sched_param){ 5 }));
	errx(2, "no step %s", step);
}

static void serve(void *arg)
{
	struct helper *helper = arg;
	struct mark_period period;

	for (mark_period_init(&period, 1000000);; mark_period_wait(&period)) {
		if (!helper->step)
			continue;
		if (!take(helper->step))
			errx(1, "%s%s went wrong", helper->prefix,
			     helper->step);
		helper->step = NULL;
	}
}

static void start(struct helper *helper)
{
	struct mark_task_attr attr = { .name = helper->prefix,
				       .stack_size = 64 << 10,
				       .priority = helper->priority };

	if (mark_task_create(&attr, serve, helper))
		return;
	attr.priority = 0;
	mark_task_create(&attr, serve, helper);
}

int main(int argc, char **argv)
{
	if (!getenv("NO_TASKS")) {
		start(&helpers[0]);
		start(&helpers[1]);
	}
	while (*++argv)
		if (!take(*argv))
			errx(1, "%s went wrong", *argv);
	return 0;
}
