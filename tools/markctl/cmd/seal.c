// SPDX-License-Identifier: MIT
/*
 * markctl seal: starts the check under --seal manual. It reaches a record by
 * way of /proc and the markctl that holds it, so the kernel says who may.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "cmd/commands.h"
#include "source/member.h"

#define POLL_US 2000
/* markctl may have yet to hear from a process that has only just begun. */
#define PATIENCE_NS 2000000000

static bool is_alive(uint32_t pid)
{
	return !kill((pid_t)pid, 0) || errno != ESRCH;
}

/* The value of the line that starts with @key, or NULL. */
static char *read_status(uint32_t pid, const char *key)
{
	g_autofree char *path = g_strdup_printf("/proc/%u/status", pid);
	g_autofree char *text = NULL;
	const char *line;

	if (!g_file_get_contents(path, &text, NULL, NULL))
		return NULL;
	line = strstr(text, key);
	if (!line)
		return NULL;
	line += strlen(key);
	return g_strndup(line, strcspn(line, "\n"));
}

/* @pid itself, or its nearest ancestor that is a markctl; else 0. */
static uint32_t find_markctl(uint32_t pid)
{
	for (;;) {
		g_autofree char *name = read_status(pid, "Name:\t");
		g_autofree char *parent = read_status(pid, "\nPPid:\t");

		if (!g_strcmp0(name, "markctl"))
			return pid;
		if (!parent || !parse_pid(parent, &pid))
			return 0;
	}
}

static void add_record(GPtrArray *members, const char *path, uint32_t wanted)
{
	g_autofree char *target = g_file_read_link(path, NULL);
	struct member *member;

	if (!target || !g_str_has_prefix(target, "/memfd:" MARK_RECORD_NAME))
		return;
	member = member_new(open(path, O_RDWR | O_CLOEXEC));
	if (!member)
		return;
	member->pid = member->record->outer_pid;
	if (member->pid &&
	    (wanted ? member->pid == wanted : member->record->matched))
		g_ptr_array_add(members, member);
	else
		member_free(member);
}

/* Adds the record of process @wanted, or with 0 all that are being checked. */
static void find_records(GPtrArray *members, uint32_t markctl, uint32_t wanted)
{
	g_autofree char *fds = g_strdup_printf("/proc/%u/fd", markctl);
	g_autoptr(GError) error = NULL;
	g_autoptr(GDir) directory = g_dir_open(fds, 0, &error);
	const char *name;

	if (!directory)
		quit("cannot reach the run: %s", error->message);
	while ((name = g_dir_read_name(directory))) {
		g_autofree char *path = g_build_filename(fds, name, NULL);

		add_record(members, path, wanted);
	}
}

static void order(const struct member *member)
{
	struct record *record = member->record;
	uint32_t waiting = RECORD_WAIT;

	if (!record->matched)
		quit("--match leaves out process %u", member->pid);
	if (!record->manual)
		quit("process %u was not started with --seal manual",
		     member->pid);
	atomic_compare_exchange_strong(&record->order, &waiting, RECORD_SEAL);
	syscall(SYS_futex, &record->order, FUTEX_WAKE, 1);
}

/* Returns false if the process ended first. */
static bool await_seal(const struct member *member)
{
	const struct record *record = member->record;

	while (!record->sealed_ns) {
		if (*record->refusal)
			quit("cannot seal process %u: %.*s", member->pid,
			     (int)sizeof(record->refusal), record->refusal);
		if (record->shutdown_ns || !record->outer_pid ||
		    !is_alive(member->pid))
			return false;
		g_usleep(POLL_US);
	}
	return true;
}

static int seal_main(int count, char **operands)
{
	g_autoptr(GPtrArray) members =
		g_ptr_array_new_with_free_func((GDestroyNotify)member_free);
	uint64_t start_ns = run_now_ns();
	uint32_t pid, markctl;
	bool sealed = false;

	if (count != 1 || !parse_pid(operands[0], &pid))
		quit("give the id of one process; see 'markctl seal --help'");
	if (!is_alive(pid))
		quit("there is no process %u", pid);
	markctl = find_markctl(pid);
	while (markctl && run_now_ns() - start_ns < PATIENCE_NS) {
		find_records(members, markctl, pid == markctl ? 0 : pid);
		if (members->len)
			break;
		g_usleep(POLL_US);
	}
	if (!members->len)
		quit("process %u is not under 'markctl run --seal manual'",
		     pid);
	for (guint at = 0; at < members->len; at++)
		order(members->pdata[at]);
	for (guint at = 0; at < members->len; at++)
		sealed |= await_seal(members->pdata[at]);
	if (!sealed)
		quit("process %u ended before it was sealed", pid);
	return 0;
}

const struct command seal_command = {
	.name = "seal",
	.operands = "PID",
	.purpose =
		"Seal a process, or by markctl's id a whole run, under --seal manual",
	.main = seal_main,
};
