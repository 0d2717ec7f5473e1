// SPDX-License-Identifier: MIT
/* One process's record, and how it becomes part of a run. */
#include "source/member.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <mark/units.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <mark/heap.h>

#include "source/calltree.h"
#include "cli.h"
#include "symbols/frame.h"
#include "source/sysfs.h"

/* A text of the record's, which may lack its final zero. */
#define TEXT_OF(run, array) text_of(run, array, sizeof(array))

static struct record *map_record(int fd, size_t *size)
{
	int seals = fcntl(fd, F_GET_SEALS);
	struct record *record;
	struct stat status;

	if (seals < 0 || fstat(fd, &status))
		return NULL;
	*size = status.st_size;
	if (!(seals & F_SEAL_SHRINK) ||
	    (*size != record_size(false) && *size != record_size(true))) {
		errno = EPROTO;
		return NULL;
	}
	record = mmap(NULL, *size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	return record == MAP_FAILED ? NULL : record;
}

struct member *member_new(int fd)
{
	struct member member = { .fd = fd, .pidfd = -1 };

	member.record = map_record(fd, &member.size);
	if (!member.record) {
		close(fd);
		return NULL;
	}
	return g_memdup2(&member, sizeof(member));
}

void member_free(struct member *member)
{
	munmap(member->record, member->size);
	close(member->fd);
	if (member->pidfd >= 0)
		close(member->pidfd);
	g_free(member);
}

static const char *text_of(struct run *run, const char *array, size_t size)
{
	g_autofree char *text = g_strndup(array, size);

	return *text ? run_text(run, text) : NULL;
}

static enum event untag(struct process *process, struct sample *sample,
			uint64_t tag)
{
	switch (tag) {
	case RECORD_FOUND_FULL:
		process->full_stack = sample->stack;
		return NR_EVENTS;
	case RECORD_FORKED:
		process->fork_stack = sample->stack;
		return NR_EVENTS;
	case RECORD_CHECKED:
		process_thread(process, sample->tid)->checked = true;
		return NR_EVENTS;
	case RECORD_HOLDING:
		return EVENT_HELD;
	case RECORD_POPULATED:
		sample->count = sample->bytes;
		sample->bytes = 0;
		sample->mapping = CALLTREE_POPULATED;
		return EVENT_FAULT;
	case RECORD_FREED:
		sample->action = ACTION_FREE;
		return EVENT_ALLOC;
	case RECORD_REFUSED:
		sample->action = ACTION_REFUSED;
		return EVENT_ALLOC;
	default:
		return EVENT_ALLOC;
	}
}

/* From copies, as the process may still be running. */
static bool read_tree(const struct member *member, struct symbols *symbols,
		      struct process *process, enum record_tree which,
		      GError **error)
{
	const struct markpool_tree *tree = record_tree(member->record, which);
	uint32_t claimed = __atomic_load_n(&tree->claimed, __ATOMIC_ACQUIRE);
	size_t size =
		MIN(claimed, record_capacity(which)) * sizeof(*tree->nodes);
	struct calltree_source source = { symbols, process, { 0 }, untag };
	g_autofree char *objects = NULL;
	g_autofree char *nodes = NULL;

	if (claimed == 1)
		return true;
	if (!claimed)
		return fail(error, "a call tree is blank");
	nodes = g_memdup2(tree->nodes, size);
	objects = g_memdup2(member->record->objects, RECORD_OBJECT_BYTES);
	source.objects = (struct bytes){ objects, RECORD_OBJECT_BYTES };
	return calltree_read(&source,
			     which == RECORD_HELD ? EVENT_HELD : EVENT_ALLOC,
			     (struct bytes){ nodes, size }, error);
}

static bool read_trees(const struct member *member, struct symbols *symbols,
		       struct process *process, GError **error)
{
	for (enum record_tree tree = 0; record_offset(tree) < member->size;
	     tree++) {
		uint64_t late = process->dropped[EVENT_ALLOC];
		uint64_t dropped;

		if (!read_tree(member, symbols, process, tree, error))
			return false;
		if (tree == RECORD_LATE)
			continue;
		dropped = process->dropped[EVENT_ALLOC] - late;
		process->dropped[EVENT_ALLOC] = late;
		if (dropped && tree == RECORD_EXCUSED)
			run_note(
				symbols_run(symbols), NOTE_REMARK,
				"%s (%u) had %" PRIu64
				" more allocations and frees that did not fail the run",
				process->name, process->pid, dropped);
	}
	return true;
}

/* For a process that had no time to count them itself. 0 if it has gone. */
static uint64_t faults_taken(uint32_t pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%u/stat", pid);
	g_autofree char *text = NULL;
	g_auto(GStrv) fields = NULL;

	if (!g_file_get_contents(path, &text, NULL, NULL) || !strchr(text, ')'))
		return 0;
	/* After the name, the 8th and 10th fields are minor and major faults. */
	fields = g_strsplit(strrchr(text, ')'), " ", 12);
	if (g_strv_length(fields) < 12)
		return 0;
	return g_ascii_strtoull(fields[8], NULL, 10) +
	       g_ascii_strtoull(fields[10], NULL, 10);
}

/* A heap that refused a request must at least have room for that one too. */
static uint64_t suggest_heap(const struct record *record)
{
	uint64_t request = record->full_request_bytes;

	if (!record->full_count || request > MARK_HEAP_MAX)
		return record->usage.suggested;
	return record->usage.suggested + request + request / 4;
}

static void read_counters(const struct member *member, struct process *process)
{
	const struct record *record = member->record;

	process->bounded = record->bounded;
	process->heap_bytes = record->usage.size;
	process->peak_bytes = record->usage.peak;
	process->suggested_bytes = suggest_heap(record);
	process->pinned_bytes = record->pinned_bytes;
	process->stack_bytes = record->held.stack_bytes;
	process->stack_pinned_bytes = record->held.stack_pinned_bytes;
	process->full_count = record->full_count;
	process->full_request_bytes = record->full_request_bytes;
	process->full_free_bytes = record->full_free_bytes;
	process->full_largest_bytes = record->full_largest_bytes;
	if (record->sealed_ns && !record->module) {
		uint64_t faults = record->faults_at_shutdown ?:
					  faults_taken(member->pid);

		if (faults > record->faults_at_seal && !member->replaced)
			process->unwatched_faults =
				faults - record->faults_at_seal;
	}
}

static void note_limits(struct run *run, const struct record *record,
			const struct process *process)
{
	const char *unheld = TEXT_OF(run, record->held.unheld);

	if (!record->sealed_ns) {
		if (record->bounded && !record->module)
			run_note(
				run, NOTE_REMARK,
				"without the module the heap is resident, but not pinned");
		if (record->scoped)
			run_note(
				run, NOTE_UNCHECKED,
				"%s (%u) never sealed: only allocations in its MARK_NO_ALLOC_SCOPE blocks were checked",
				process->name, process->pid);
		return;
	}
	if (!record->module)
		run_note(
			run, NOTE_UNCHECKED,
			"page faults: without the module they are only counted, and memory is %s but not pinned",
			record->held.guarantees & MARK_GUARANTEE_LOCKED ?
				"locked" :
				"resident");
	if (unheld)
		run_note(run, NOTE_REMARK,
			 "%s (%u) has %s that no seal can hold: %s",
			 process->name, process->pid,
			 mark_format_size(record->held.unheld_bytes).text,
			 unheld);
}

static void note_fork(struct run *run, const struct process *process)
{
	const struct frame *frame;
	g_autofree char *function = NULL;
	g_autofree char *position = NULL;

	if (!process->fork_stack || !process_count(process, EVENT_FAULT))
		return;
	frame = run_frame(run, stack_own_part(run, process->fork_stack));
	function = frame_brief(frame);
	position = frame_position(frame);
	run_note(
		run, NOTE_REMARK,
		"%s (%u) forked at %s%s%s: what it mapped after the seal faults again when written",
		process->name, process->pid, position ?: "",
		position ? " in " : "", function);
}

static bool is_populated(const struct sample *fault)
{
	return fault->phase == PHASE_CHECKED &&
	       !g_strcmp0(fault->mapping, CALLTREE_POPULATED);
}

/* Takes up to @count from thread @tid's stackless faults. Returns the rest. */
static uint64_t deduct(GArray *faults, uint32_t tid, uint64_t count)
{
	for_each_item(struct sample, fault, faults) {
		if (fault->tid == tid && fault->stack == TREE_ROOT &&
		    is_populated(fault)) {
			uint64_t part = MIN(fault->count, count);

			fault->count -= part;
			count -= part;
		}
	}
	return count;
}

/* What the record has with a stack, the module may have found again without. */
static void deduct_named_faults(struct process *process)
{
	GArray *faults = process->samples[EVENT_FAULT];

	for_each_item(const struct sample, fault, faults)
		if (fault->stack != TREE_ROOT && is_populated(fault))
			deduct(faults, 0,
			       deduct(faults, fault->tid, fault->count));
}

/* The record and the shadow of --holders are ours, and so are their faults. */
static void drop_own_faults(struct process *process)
{
	GArray *faults = process->samples[EVENT_FAULT];
	guint kept = 0;

	for_each_item(const struct sample, fault, faults)
		if (fault->count &&
		    !strstr(fault->mapping ?: "", MARK_RECORD_NAME))
			g_array_index(faults, struct sample, kept++) = *fault;
	g_array_set_size(faults, kept);
}

/* A dead process stays in sysfs if it has a profile, as any that we need has. */
static bool read_sysfs(const struct member *member, struct symbols *symbols,
		       struct process *process, bool needed, GError **error)
{
	uint64_t id = member->record->sysfs_id;

	if (id && sysfs_has_profile(id))
		return sysfs_read_profile(symbols, process, id, error);
	return !needed || fail(error, "its entry in sysfs has gone");
}

/* The child of a fork that goes on to exec is the start-up of what it runs. */
static bool is_prelude(const struct member *member,
		       const struct run_options *options)
{
	return member->forked && member->replaced &&
	       (options->when.kind == WHEN_MAIN ||
		(!member->record->sealed_ns && !member->record->scoped &&
		 !options->hz));
}

static void add_process(const struct member *member, struct symbols *symbols,
			const struct run_options *options)
{
	const struct record *record = member->record;
	struct run *run = symbols_run(symbols);
	const char *name = TEXT_OF(run, record->name) ?: "?";
	const char *refusal = TEXT_OF(run, record->refusal);
	g_autoptr(GError) error = NULL;
	struct process *process;

	if (refusal)
		run_note(run, NOTE_REFUSAL, "%s (%u): %s", name, member->pid,
			 refusal);

	process = run_add_process(run, member->pid);
	process->name = name;
	process->program = TEXT_OF(run, record->program);
	/* Where only scopes were checked, the verdict must not speak of faults. */
	process->module = record->module &&
			  (record->sealed_ns || !record->scoped);
	process->start_ns = record->started_ns;
	process->sealed = record->sealed_ns || record->scoped;
	if (record->sealed_ns)
		process->sealed_ns = record->sealed_ns - record->started_ns;
	read_counters(member, process);
	if (!read_trees(member, symbols, process, &error) ||
	    !read_sysfs(member, symbols, process,
			(record->module && record->sealed_ns) ||
				(options->hz && !refusal),
			&error))
		run_note(run, NOTE_REFUSAL, "cannot read what %s (%u) did: %s",
			 name, member->pid, error->message);
	deduct_named_faults(process);
	drop_own_faults(process);
	/* The program may have chosen it, and the verdict must claim no more. */
	if (record->policy == MARK_LATE_REUSE)
		run->late = run_text(run, "reuse");
	note_limits(run, record, process);
	note_fork(run, process);
}

/* The module keeps only so many dead profiles, and the user may want others. */
static void discard_profile(uint64_t id)
{
	g_autofree char *path = g_strdup_printf(
		MARKPOOL_SYSFS "/%" PRIu64 "/profile/discard", id);
	int fd = open(path, O_WRONLY | O_CLOEXEC);

	if (fd < 0)
		return;
	(void)!write(fd, "1", 1);
	close(fd);
}

void member_collect(const struct member *member, struct symbols *symbols,
		    const struct run_options *options)
{
	const struct record *record = member->record;
	struct run *run = symbols_run(symbols);

	if (record->lost_news)
		run_note(run, NOTE_REFUSAL,
			 "process %u started one that could not reach markctl",
			 member->pid);
	if (!record->matched)
		run->skipped += !member->forked;
	else if (!is_prelude(member, options))
		add_process(member, symbols, options);
	if (record->sysfs_id)
		discard_profile(record->sysfs_id);
}
