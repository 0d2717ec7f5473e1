// SPDX-License-Identifier: MIT
/* Programs that have been started, and have not yet said hello. */
#include "source/pending_exec.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "launch/inspect.h"

/* A silent program that is still there after this long was not just killed. */
#define PATIENCE_NS 1000000000

#define SILENT "never reported to markctl"

struct program {
	int pid;
	char *path;
	char *reason; /* why it will not say hello, if that is known */
	uint64_t since_ns;
	bool settled; /* whether it needs no more polling */
};

struct awaited {
	struct run *run;
	const char *match;
	GHashTable *programs; /* by pid */
	GHashTable
		*strays; /* unannounced programs, by markctl's pid for each */
	GHashTable *early; /* the pids of hellos that nothing had announced */
};

static void program_free(void *data)
{
	struct program *program = data;

	g_free(program->path);
	g_free(program->reason);
	g_free(program);
}

static GHashTable *programs_new(void)
{
	return g_hash_table_new_full(NULL, NULL, NULL, program_free);
}

struct awaited *awaited_new(struct run *run, const char *match)
{
	struct awaited *awaited = g_new(struct awaited, 1);

	*awaited = (struct awaited){ run, match, programs_new(), programs_new(),
				     g_hash_table_new(NULL, NULL) };
	return awaited;
}

static char *explain(const struct news *news)
{
	static const char *const obstacles[NR_OBSTACLES] = {
		[OBSTACLE_ENVIRONMENT] =
			"was started without markctl's environment",
		[OBSTACLE_PRIVILEGE] =
			"was started with unequal real and effective ids",
		[OBSTACLE_UNREADABLE] = "may not read markctl's libraries",
	};
	char *reason = inspect_program(news->path);

	if (!reason && news->obstacle < NR_OBSTACLES)
		reason = g_strdup(obstacles[news->obstacle]);
	if (!reason && access(news->path, R_OK))
		reason = g_strdup(SILENT);
	return reason;
}

static void give_up(const struct awaited *awaited,
		    const struct program *program)
{
	if (awaited->match &&
	    !run_program_matches(awaited->match, program->path))
		awaited->run->skipped++;
	else if (program->reason)
		run_note(awaited->run, NOTE_REFUSAL, AWAITED_REFUSAL,
			 program->path, program->reason);
	else
		run_note(awaited->run, NOTE_UNCHECKED,
			 "%s ended before its main function", program->path);
}

static void expect(struct awaited *awaited, const struct news *news)
{
	void *key = GINT_TO_POINTER(news->pid);
	struct program *before = g_hash_table_lookup(awaited->programs, key);
	struct program *program = g_new(struct program, 1);

	if (before)
		give_up(awaited, before);
	/* Now, as a program that was built for the occasion may soon be gone. */
	*program = (struct program){ news->pid, g_strdup(news->path),
				     explain(news), run_now_ns(), false };
	g_hash_table_insert(awaited->programs, key, program);
}

/* A static launcher is no less unchecked because what it ran said hello. */
static void greet(struct awaited *awaited, const struct news *news)
{
	void *key = GINT_TO_POINTER(news->pid);
	struct program *program = g_hash_table_lookup(awaited->programs, key);

	if (!program) {
		g_hash_table_add(awaited->early, key);
		return;
	}
	if (program->reason && !g_str_equal(program->path, news->path))
		give_up(awaited, program);
	g_hash_table_remove(awaited->programs, key);
}

void awaited_find(struct awaited *awaited, int pid, const char *path)
{
	void *key = GINT_TO_POINTER(pid);
	struct program *program = g_hash_table_lookup(awaited->strays, key);

	if (g_hash_table_contains(awaited->programs, key))
		return;
	if (!program) {
		program = g_new(struct program, 1);
		*program = (struct program){ pid, g_strdup(path),
					     inspect_program(path),
					     run_now_ns(), false };
		g_hash_table_insert(awaited->strays, key, program);
	} else if (!program->reason &&
		   run_now_ns() - program->since_ns >= PATIENCE_NS) {
		program->reason = g_strdup(SILENT);
	}
}

void awaited_hear(struct awaited *awaited, const struct news *news, int sender)
{
	void *key = GINT_TO_POINTER(news->pid);

	/* It was only slow to load. */
	if (news->kind == NEWS_STARTED)
		g_hash_table_remove(awaited->strays, GINT_TO_POINTER(sender));
	if (news->kind == NEWS_STARTED)
		greet(awaited, news);
	else if (news->kind == NEWS_EXEC_FAILED)
		g_hash_table_remove(awaited->programs, key);
	else if (news->kind == NEWS_EXEC ||
		 (news->kind == NEWS_SPAWNED &&
		  !g_hash_table_remove(awaited->early, key)))
		expect(awaited, news);
}

void awaited_poll(struct awaited *awaited)
{
	struct program *program;
	GHashTableIter each;

	g_hash_table_iter_init(&each, awaited->programs);
	while (g_hash_table_iter_next(&each, NULL, (void **)&program)) {
		if (program->reason || program->settled ||
		    run_now_ns() - program->since_ns < PATIENCE_NS)
			continue;
		program->settled = true;
		if (!kill(program->pid, 0) || errno != ESRCH)
			program->reason = g_strdup(SILENT);
	}
}

void awaited_finish(struct awaited *awaited)
{
	struct program *program;
	GHashTableIter each;

	g_hash_table_iter_init(&each, awaited->programs);
	while (g_hash_table_iter_next(&each, NULL, (void **)&program))
		give_up(awaited, program);
	g_hash_table_iter_init(&each, awaited->strays);
	while (g_hash_table_iter_next(&each, NULL, (void **)&program))
		if (program->reason)
			give_up(awaited, program);
	g_hash_table_unref(awaited->strays);
	g_hash_table_unref(awaited->programs);
	g_hash_table_unref(awaited->early);
	g_free(awaited);
}
