// SPDX-License-Identifier: MIT
/* Who is compared, and the processes in which they run. */
#include "entrant.h"

#include <dlfcn.h>
#include <err.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench.h"

#define OURS "env LD_PRELOAD=$O/libmark-malloc.so"

static const struct entrant fixed[] = {
	{ "slim", SLIM, "slim", "" },
	{ "slim-shared", SLIM_SHARED, "slim-shared", "" },
	{ "fat", FAT, "fat", "" },
	{ "fat-shared", FAT_SHARED, "fat-shared", "" },
	{ "markpool", OUR_MALLOC, "malloc", OURS },
	{ "markpool-sized", OUR_SIZED_MALLOC, "malloc",
	  OURS " MARK_HEAP=192M" },
	{ "markctl", MARKCTL, "malloc", "$O/markctl run --pin --" },
	{ "64M", OUR_COUNTED_MALLOCS, "malloc", OURS " MARK_HEAP=64M" },
	{ "2G", OUR_COUNTED_MALLOCS, "malloc", OURS " MARK_HEAP=2G" },
	{ "glibc", PEER_MALLOCS, "malloc", "env" },
};

static const struct bench_peer packaged[] = {
	{ "mimalloc", "libmimalloc.so" },
	{ "jemalloc", "libjemalloc.so.2" },
	{ "tcmalloc", "libtcmalloc_minimal.so.4" },
	{}
};

char *format(const char *fmt, ...)
{
	va_list args;
	char *text;

	va_start(args, fmt);
	if (vasprintf(&text, fmt, args) < 0)
		err(1, "format");
	va_end(args);
	return text;
}

/* The loader goes on without a library that it cannot preload: ask it first. */
static bool loader_says(const char *path, const char *pattern)
{
	return !system(format(
		"LD_PRELOAD='%s' LD_DEBUG=bindings $O/bench/heap-worker 2>&1 | grep -q '%s'",
		path, pattern));
}

static struct entrant entrant_for(const struct bench_peer *peer)
{
	void *library;

	if (loader_says(peer->path,
			format("to [^ ]*%s .*symbol .malloc.", peer->path)))
		return (struct entrant){ peer->name, PEER_MALLOCS, "malloc",
					 format("env LD_PRELOAD='%s'",
						peer->path) };
	library = dlopen(peer->path, RTLD_NOW);
	if (!library)
		errx(1, "%s", dlerror());
	if (!dlsym(library, "tlsf_malloc") && !dlsym(library, "o1heapInit"))
		errx(1, "%s is no malloc, TLSF or o1heap", peer->path);
	return (struct entrant){ peer->name, PEER_POOLS, peer->path, "" };
}

size_t entrants_in(unsigned int groups, struct entrant *entrants)
{
	static struct entrant all[MAX_ENTRANTS];
	static size_t known;
	size_t count = 0;

	if (!known) {
		for (; known < BENCH_COUNT(fixed); known++)
			all[known] = fixed[known];
		for (const struct bench_peer *p = packaged; p->name; p++)
			all[known++] = entrant_for(p);
		for (const struct bench_peer *p = bench_peers(); p->name; p++)
			all[known++] = entrant_for(p);
	}
	for (size_t i = 0; i < known; i++)
		if (all[i].group & groups)
			entrants[count++] = all[i];
	return count;
}

struct worker worker_start(const struct entrant *entrant, const char *job,
			   const char *workload)
{
	char *command = format("exec %s $O/bench/heap-worker '%s' %s %s",
			       entrant->prefix, entrant->subject, job,
			       workload);
	struct worker worker;
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		err(1, "socketpair");
	worker.pid = fork();
	if (worker.pid < 0)
		err(1, "fork");
	if (!worker.pid) {
		dup2(ends[1], STDIN_FILENO);
		dup2(ends[1], STDOUT_FILENO);
		execl("/bin/sh", "sh", "-c", command, NULL);
		err(1, "sh");
	}
	close(ends[1]);
	worker.socket = fdopen(ends[0], "r");
	return worker;
}

void worker_ask(const struct worker *worker, double *figures, size_t count)
{
	if (write(fileno(worker->socket), "", 1) != 1 ||
	    fread(figures, sizeof(*figures), count, worker->socket) != count)
		errx(1, "a worker ended early");
}

void worker_stop(const struct worker *worker)
{
	fclose(worker->socket);
	waitpid(worker->pid, NULL, 0);
}
