// SPDX-License-Identifier: MIT
/* The command and all its descendants: their news, and their records. */
#include "source/processes.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/pidfd.h>
#include <sys/random.h>
#include <unistd.h>

#include "source/pending_exec.h"
#include "launch/children.h"
#include "cli.h"
#include "core/error.h"
#include "source/member.h"

#define SWEEP_MS 250

struct family {
	struct run *run;
	const struct run_options *options;
	struct symbols *symbols;
	struct awaited *awaited;
	GHashTable *members; /* the live ones, by pid */
	GArray *unwatched; /* the pids of those that have no pidfd */
	int socket;
	int epoll; /* the socket, as pid 0, and the members' pidfds */
	uint64_t signalled_ns;
	uint64_t swept_ns;
	bool any_sealed;
	bool any_checked;
	char channel[RUN_NAME_LENGTH + RUN_SECRET_LENGTH + 1];
};

static void make_channel(struct family *family)
{
	uint8_t random[sizeof(family->channel) - 1];

	if (getrandom(random, sizeof(random), 0) != sizeof(random))
		quit("no random numbers: %s", g_strerror(errno));
	for (size_t at = 0; at < sizeof(random); at++)
		family->channel[at] = (char)('a' + random[at] % 16);
}

static bool listen_to(const struct family *family, int fd, uint32_t pid)
{
	struct epoll_event event = { EPOLLIN, { .u32 = pid } };

	return !epoll_ctl(family->epoll, EPOLL_CTL_ADD, fd, &event);
}

struct family *family_new(struct run *run, const struct run_options *options)
{
	struct family *family = g_new0(struct family, 1);
	struct sockaddr_un address;
	const int yes = 1;

	family->run = run;
	family->options = options;
	family->swept_ns = run_now_ns();
	family->symbols = symbols_new(run, NULL);
	family->awaited = awaited_new(run, options->match);
	family->members = g_hash_table_new(NULL, NULL);
	family->unwatched = g_array_new(false, false, sizeof(uint32_t));
	make_channel(family);
	family->epoll = epoll_create1(EPOLL_CLOEXEC);
	family->socket =
		socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (!listen_to(family, family->socket, 0) ||
	    setsockopt(family->socket, SOL_SOCKET, SO_PASSCRED, &yes,
		       sizeof(yes)) ||
	    bind(family->socket, (struct sockaddr *)&address,
		 run_address(family->channel, &address)))
		quit("cannot listen for the command: %s", g_strerror(errno));
	return family;
}

const char *family_channel(const struct family *family)
{
	return family->channel;
}

void family_expect(struct family *family, int pid, const char *path)
{
	struct news news = { .kind = NEWS_EXEC, .pid = pid };

	g_strlcpy(news.path, path, sizeof(news.path));
	awaited_hear(family->awaited, &news, pid);
}

static struct member *find(const struct family *family, uint32_t pid)
{
	return g_hash_table_lookup(family->members, GUINT_TO_POINTER(pid));
}

static void collect(struct family *family, struct member *member)
{
	family->any_sealed |= !!member->record->sealed_ns;
	family->any_checked |= !!member->record->any_checked;
	member_collect(member, family->symbols, family->options);
	g_hash_table_remove(family->members, GUINT_TO_POINTER(member->pid));
	member->record->outer_pid = 0;
	member_free(member);
}

static void admit(struct family *family, uint32_t pid, int fd, bool forked)
{
	struct member *before = find(family, pid), *member;

	if (before) {
		before->replaced = !forked;
		collect(family, before);
	}
	member = fd < 0 ? NULL : member_new(fd);
	if (!member) {
		run_note(family->run, NOTE_REFUSAL,
			 "cannot take the record of process %u: %s", pid,
			 g_strerror(fd < 0 ? EMFILE : errno));
		return;
	}
	member->pid = pid;
	member->forked = forked;
	member->record->outer_pid = pid;
	member->record->signalled_ns = family->signalled_ns;
	g_hash_table_insert(family->members, GUINT_TO_POINTER(pid), member);
	member->pidfd = pidfd_open((pid_t)pid, 0);
	if (member->pidfd < 0 || !listen_to(family, member->pidfd, pid))
		g_array_append_val(family->unwatched, pid);
}

/* Returns the descriptor that came with @message, or -1. */
static int unpack(struct msghdr *message, struct ucred *sender)
{
	int fd = -1;

	for (struct cmsghdr *at = CMSG_FIRSTHDR(message); at;
	     at = CMSG_NXTHDR(message, at)) {
		const int *fds = (const int *)CMSG_DATA(at);

		if (at->cmsg_type == SCM_CREDENTIALS) {
			memcpy(sender, CMSG_DATA(at), sizeof(*sender));
			continue;
		}
		fd = fds[0];
		for (size_t extra = 1;
		     CMSG_LEN(extra * sizeof(fd)) < at->cmsg_len; extra++)
			close(fds[extra]);
	}
	return fd;
}

static bool hear_one(struct family *family)
{
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(struct ucred)) +
					      CMSG_SPACE(sizeof(int))];
	struct news news = { 0 };
	struct iovec data = { &news, sizeof(news) - 1 };
	struct msghdr message = { .msg_iov = &data,
				  .msg_iovlen = 1,
				  .msg_control = control,
				  .msg_controllen = sizeof(control) };
	struct ucred sender = { 0 };
	bool genuine;
	int fd;

	if (recvmsg(family->socket, &message, MSG_CMSG_CLOEXEC) < 0)
		return false;
	fd = unpack(&message, &sender);
	genuine = !memcmp(news.secret, family->channel + RUN_NAME_LENGTH,
			  sizeof(news.secret));
	if (genuine)
		awaited_hear(family->awaited, &news, sender.pid);
	if (genuine && (news.kind == NEWS_STARTED || news.kind == NEWS_FORKED))
		admit(family, sender.pid, fd, news.kind == NEWS_FORKED);
	else if (fd >= 0)
		close(fd);
	return true;
}

/* Most had ended already. The rest are collected when the run ends. */
static void collect_unwatched(struct family *family)
{
	for_each_item(const uint32_t, pid, family->unwatched) {
		struct member *member = find(family, *pid);

		if (member && kill((pid_t)*pid, 0) && errno == ESRCH)
			collect(family, member);
	}
	g_array_set_size(family->unwatched, 0);
}

static bool has_ended(const struct member *member)
{
	struct pollfd ended = { member->pidfd, POLLIN, 0 };

	return poll(&ended, 1, 0) > 0;
}

void family_catch_up(struct family *family)
{
	struct epoll_event events[64];
	int count = epoll_wait(family->epoll, events, G_N_ELEMENTS(events), 0);

	/* First, as the last words of one that has ended may be among them. */
	while (hear_one(family))
		;
	collect_unwatched(family);
	for (int at = 0; at < count; at++) {
		struct member *member = find(family, events[at].data.u32);

		/* The id may be a new process's by now. */
		if (member && has_ended(member))
			collect(family, member);
	}
}

static char *program_of(uint32_t pid)
{
	g_autofree char *link = g_strdup_printf("/proc/%u/exe", pid);

	return g_file_read_link(link, NULL);
}

/* By the last part, as the process may have a root of its own. */
static bool has_greeted(const struct family *family, uint32_t pid,
			const char *program)
{
	const struct member *member = find(family, pid);
	g_autofree char *own = NULL;

	if (!member)
		return false;
	own = g_strndup(member->record->program, PATH_MAX);
	/* A file that has been rebuilt meanwhile is "NAME (deleted)". */
	return g_str_has_prefix(basename(program), basename(own));
}

/* A raw execve system call, as Go makes, is announced by nobody. */
static void find_strays(struct family *family, uint32_t parent)
{
	g_autoptr(GArray) children = children_of(parent);
	g_autofree char *inherited = program_of(parent);

	for_each_item(const uint32_t, pid, children) {
		g_autofree char *program = program_of(*pid);

		if (program && g_strcmp0(program, inherited) &&
		    !has_greeted(family, *pid, program))
			awaited_find(family->awaited, (int)*pid, program);
		find_strays(family, *pid);
	}
}

static uint64_t ms_since(uint64_t ns)
{
	return (run_now_ns() - ns) / 1000000;
}

static void sweep(struct family *family)
{
	if (ms_since(family->swept_ns) < SWEEP_MS)
		return;
	awaited_poll(family->awaited);
	find_strays(family, getpid());
	family->swept_ns = run_now_ns();
}

bool family_tend(struct family *family, int fd, int timeout_ms)
{
	uint64_t start_ns = run_now_ns();

	do {
		struct pollfd fds[] = { { fd, POLLIN, 0 },
					{ family->epoll, POLLIN, 0 } };

		poll(fds, G_N_ELEMENTS(fds), SWEEP_MS);
		if (fds[0].revents)
			return true;
		family_catch_up(family);
		sweep(family);
	} while (timeout_ms < 0 || ms_since(start_ns) < (uint64_t)timeout_ms);
	return false;
}

void family_shut_down(struct family *family)
{
	struct member *member;
	GHashTableIter each;

	family->signalled_ns = run_now_ns();
	g_hash_table_iter_init(&each, family->members);
	while (g_hash_table_iter_next(&each, NULL, (void **)&member))
		member->record->signalled_ns = family->signalled_ns;
}

static const char *why_unsealed(const struct run_options *options)
{
	switch (options->when.kind) {
	case WHEN_TIME:
		return "no process ran for long enough to be sealed";
	case WHEN_MANUAL:
		return "no process was sealed with 'markctl seal'";
	case WHEN_REALTIME:
		return options->threads ?
			       "no such thread kept a real-time policy for the grace" :
			       "no thread kept a real-time policy for the grace";
	default:
		return "no process sealed";
	}
}

static void note_absences(const struct family *family)
{
	const struct run_options *options = family->options;
	struct run *run = family->run;

	if (run->notes[NOTE_REFUSAL]->len)
		return;
	if (!run->processes->len && options->match)
		run_note(run, NOTE_REFUSAL, "no program matched --match %s",
			 run->match);
	else if (!run->processes->len && run->exit_code == MARK_EXIT_REFUSED)
		run_note(run, NOTE_REFUSAL,
			 "the command could not be given its pool");
	else if (options->seal && !family->any_sealed)
		run_note(run, NOTE_REFUSAL, "--seal %s: %s", run->seal,
			 why_unsealed(options));
	else if (options->threads && !family->any_checked)
		run_note(run, NOTE_REFUSAL,
			 "no thread of a sealed process matched --thread %s",
			 run->thread);
}

static void note_unsealed(struct run *run)
{
	const struct process *first = NULL;
	guint count = 0;

	for_each_process(process, run)
		if (!process->sealed && !count++)
			first = process;
	if (count == 1)
		run_note(run, NOTE_UNCHECKED, "%s (%u), which never sealed",
			 first->name, first->pid);
	else if (count)
		run_note(run, NOTE_UNCHECKED,
			 "%s (%u) and %u more, which never sealed", first->name,
			 first->pid, count - 1);
}

static int compare_starts(const void *a, const void *b)
{
	return compare((*(const struct process *const *)a)->start_ns,
		       (*(const struct process *const *)b)->start_ns);
}

void family_finish(struct family *family)
{
	g_autoptr(GList) rest = NULL;

	family_catch_up(family);
	rest = g_hash_table_get_values(family->members);
	for (const GList *at = rest; at; at = at->next)
		collect(family, at->data);
	g_ptr_array_sort(family->run->processes, compare_starts);
	awaited_finish(family->awaited);
	note_absences(family);
	if (family->any_sealed)
		note_unsealed(family->run);

	symbols_free(family->symbols);
	g_hash_table_unref(family->members);
	g_array_unref(family->unwatched);
	close(family->socket);
	close(family->epoll);
	g_free(family);
}
