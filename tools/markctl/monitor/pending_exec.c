// SPDX-License-Identifier: MIT
/* Programs that have been started, and have not yet said hello. */
#include "monitor/pending_exec.h"

#include <unistd.h>

#include "monitor/family.h"
#include "monitor/inspect.h"
#include "monitor/proc.h"

struct program {
	char *path;
	char *reason; /* why it will not say hello, if that is known */
	bool noticed; /* whether the module has seen it start */
};

struct pending_exec {
	struct monitor *monitor;
	GHashTable *programs; /* by the pid that the process knows itself by */
	GHashTable *strays; /* those that a sweep found, by our pid for each */
	GHashTable *greeted; /* each one's mark_file_id, by our pid */
	GHashTable *early; /* pids whose hello may come before RUN_SPAWNED */
};

static void program_free(void *data)
{
	struct program *program = data;

	g_free(program->path);
	g_free(program->reason);
	g_free(program);
}

/* The file is inspected now, as a temporary program may soon be deleted. */
static struct program *program_new(const char *path, uint32_t obstacle)
{
	static const char *const obstacles[NR_OBSTACLES] = {
		[OBSTACLE_ENVIRONMENT] =
			"was started without markctl's environment" INSPECT_UNCHECKED
			"keep LD_PRELOAD and " RUN_ENV_BOARD,
		[OBSTACLE_PRIVILEGE] =
			"was started with unequal real and effective ids" INSPECT_UNCHECKED
			"set both",
		[OBSTACLE_UNREADABLE] =
			"may not read markctl's libraries" INSPECT_UNCHECKED
			"install them where its user can",
	};
	struct program *program = g_new0(struct program, 1);

	program->path = g_strdup(path);
	if (*path == '/')
		program->reason = inspect_program(path);
	if (!program->reason && obstacle < NR_OBSTACLES)
		program->reason = g_strdup(obstacles[obstacle]);
	return program;
}

struct pending_exec *pending_exec_new(struct monitor *monitor)
{
	struct pending_exec *pending = g_new(struct pending_exec, 1);

	*pending = (struct pending_exec){
		monitor,
		g_hash_table_new_full(NULL, NULL, NULL, program_free),
		g_hash_table_new_full(NULL, NULL, NULL, program_free),
		g_hash_table_new_full(NULL, NULL, NULL, g_free),
		g_hash_table_new(NULL, NULL),
	};
	return pending;
}

static void give_up(struct monitor *monitor, const struct program *program)
{
	const char *match = monitor->options->match;

	if (match && !options_match(match, program->path))
		monitor->run->skipped++;
	else if (program->reason)
		run_note(monitor->run, NOTE_REFUSAL, "%s %s", program->path,
			 program->reason);
	else if (monitor->signalled_ns)
		run_note(monitor->run, NOTE_UNCHECKED,
			 "%s ended before it reported to markctl",
			 program->path);
	else
		monitor_doubt(
			monitor,
			"%s never reported to markctl: it did not load, or cannot reach %s",
			program->path, monitor->board->directory);
}

static void expect(struct pending_exec *pending, uint32_t inner,
		   struct program *program)
{
	void *key = GUINT_TO_POINTER(inner);
	const struct program *before =
		g_hash_table_lookup(pending->programs, key);

	if (before)
		give_up(pending->monitor, before);
	g_hash_table_insert(pending->programs, key, program);
}

void pending_exec_hear(struct pending_exec *pending,
		       const struct run_message *message)
{
	void *key = GUINT_TO_POINTER(message->pid);
	struct program *program = g_hash_table_lookup(pending->programs, key);
	/* posix_spawn() can return before the module has told of the exec. */
	bool noticed = message->kind == RUN_SPAWNED && program &&
		       program->noticed;

	if (message->kind != RUN_EXEC)
		g_hash_table_remove(pending->programs, key);
	if (message->kind == RUN_EXEC_FAILED)
		return;
	program = program_new(message->text, message->obstacle);
	program->noticed = noticed;
	/* No hello can match a pid of 0, so then only a known obstacle counts. */
	if (program->reason ||
	    (message->pid && (message->kind == RUN_EXEC ||
			      !g_hash_table_remove(pending->early, key))))
		expect(pending, message->pid, program);
	else
		program_free(program);
}

void pending_exec_notice(struct pending_exec *pending, uint32_t inner,
			 const char *path)
{
	struct program *program =
		g_hash_table_lookup(pending->programs, GUINT_TO_POINTER(inner));

	if (!program || program->noticed) {
		program = program_new(path, OBSTACLE_NONE);
		expect(pending, inner, program);
	}
	program->noticed = true;
}

static bool is_same(struct mark_file_id file, const struct mark_file_id *known)
{
	return known && !memcmp(&file, known, sizeof(file));
}

void pending_exec_admit(struct pending_exec *pending, uint32_t pid,
			struct mark_file_id file)
{
	void *key = GUINT_TO_POINTER(pid);

	g_hash_table_insert(pending->greeted, key,
			    g_memdup2(&file, sizeof(file)));
	/* Nothing makes a child wait for us, so it may have run another by now. */
	if (is_same(proc_program_id(pid), &file))
		g_hash_table_remove(pending->strays, key);
}

void pending_exec_greet(struct pending_exec *pending, uint32_t pid,
			const struct run_message *hello)
{
	void *key = GUINT_TO_POINTER(hello->pid);
	const struct program *program;

	pending_exec_admit(pending, pid, proc_program_id(pid));
	/* A static launcher stays unchecked even if what it runs says hello. */
	program = g_hash_table_lookup(pending->programs, key);
	if (program && program->reason &&
	    !g_str_equal(basename(program->path), basename(hello->text)))
		give_up(pending->monitor, program);
	if (!program || program->noticed)
		g_hash_table_add(pending->early, key);
	g_hash_table_remove(pending->programs, key);
}

/* A child of fork() has the program that it @inherited, until it execs. */
static void find_strays(struct pending_exec *pending, const GArray *pids,
			struct mark_file_id inherited)
{
	for_each_item(const uint32_t, pid, pids) {
		const struct mark_file_id file = proc_program_id(*pid);
		g_autoptr(GArray) children = family_children(*pid);
		void *key = GUINT_TO_POINTER(*pid);
		g_autofree char *path = NULL;

		if (file.inode && !is_same(file, &inherited) &&
		    !is_same(file,
			     g_hash_table_lookup(pending->greeted, key)) &&
		    !g_hash_table_contains(pending->programs, key) &&
		    !g_hash_table_contains(pending->strays, key))
			path = proc_program(*pid);
		if (path)
			g_hash_table_insert(pending->strays, key,
					    program_new(path, OBSTACLE_NONE));
		find_strays(pending, children, file);
	}
}

void pending_exec_sweep(struct pending_exec *pending)
{
	g_autoptr(GArray) roots = family_roots(pending->monitor);

	find_strays(pending, roots, proc_program_id(getpid()));
}

void pending_exec_finish(struct pending_exec *pending)
{
	GHashTable *const tables[] = { pending->programs, pending->strays };

	for (size_t at = 0; at < G_N_ELEMENTS(tables); at++) {
		for_each_value(const struct program, program, tables[at])
			/* While the run lasts, the others may yet say hello. */
			if (program->reason || !pending->monitor->is_copy)
				give_up(pending->monitor, program);
	}
}
