// SPDX-License-Identifier: MIT
/* Joins the run: as the program is loaded, and again just before its main(). */
#include <errno.h>
#include <fcntl.h>
#include <gnu/lib-names.h>
#include <mark/profile.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/resource.h>

#include "core/constructor.h"
#include "core/error.h"
#include "core/settings.h"
#include "core/stack.h"
#include "kernel/device.h"
#include "run/event.h"
#include "run/intercept/calls.h"
#include "run/intercept/heap.h"
#include "run/intercept/imports.h"
#include "run/libc.h"
#include "run/objects.h"
#include "run/policy.h"
#include "run/threads.h"
#include "seal/residency.h"

static struct run_lock no_lock;

struct sensor sensor = { .lock_epoch = &no_lock.number, .locks = &no_lock };
struct markpool_scope no_scope;
struct run_thread newcomer = { .attention = ATTENTION_ALWAYS };
MARK_TLS struct self self = { .scope = &no_scope, .thread = &newcomer };

static main_function *program_main;

void __gmon_start__(void);

/* How C++ registers a thread_local's destructor, which precedes exit handlers. */
int __cxa_thread_atexit_impl(void (*call)(void *), void *arg, void *object);

/* The board, or with @suffix a record, by whichever of its paths is in reach. */
static void *map_shared(const char *suffix, size_t bytes, int flags)
{
	for (const char *at = sensor.board_paths; *at; at += *at == ':') {
		char path[sizeof(sensor.board_paths) + 16];
		int length = (int)strcspn(at, ":"), fd;
		void *memory;

		snprintf(path, sizeof(path), "%.*s%s", length, at, suffix);
		at += length;
		fd = open(path, O_RDWR | O_CLOEXEC);
		if (fd < 0)
			continue;
		memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
			      MAP_SHARED | flags, fd, 0);
		close(fd);
		return memory == MAP_FAILED ? NULL : memory;
	}
	return NULL;
}

static bool say_hello(pid_t pid)
{
	struct run_message message = { .kind = RUN_HELLO, .pid = pid };

	message.hello.view = (uintptr_t)&sensor.view;
	message.hello.board = (uintptr_t)sensor.board;
	message.hello.local_offset =
		(char *)&self.local - (char *)__builtin_thread_pointer();
	snprintf(message.hello.name, sizeof(message.hello.name), "%s",
		 program_invocation_short_name);
	snprintf(message.text, sizeof(message.text), "%s",
		 (const char *)getauxval(AT_EXECFN));
	if (!sensor_ask(&message))
		return false;
	if (message.result == -EAGAIN) {
		sensor.tracer = message.hello.tracer;
		libc()->prctl(PR_SET_PTRACER, sensor.tracer);
		if (!sensor_ask(&message))
			return false;
	}
	sensor.image = message.image;
	mark_sandboxed = message.hello.sandboxed;
	return sensor.image;
}

/* A launcher may have dropped the right to the device. markctl pins it anyway. */
static bool may_use_device(void)
{
	int fd = mark_sandboxed ? -1 : mark_device_open();

	return fd >= 0 && !close(fd);
}

static void prepare_pool(void)
{
	if (!*sensor.plan.heap)
		return;
	mark_setting_override("MARK_HEAP", sensor.plan.heap);
	if (sensor.plan.module && !may_use_device())
		mark_setting_override("MARK_BACKEND", "user");
}

/* A simulator may put a clock of its own in front of libc's. */
static void find_clock(void)
{
	void *library = dlopen(LIBC_SO, RTLD_LAZY | RTLD_NOLOAD);

	if (library)
		run_clock.read = dlsym(library, "clock_gettime");
}

static void join(void)
{
	pid_t pid = threads_id_of(pthread_self());
	char suffix[16];

	sensor.board = map_shared("", sizeof(*sensor.board), 0);
	if (!sensor.board || !say_hello(pid))
		return;
	sensor.plan = sensor.board->plan;
	snprintf(suffix, sizeof(suffix), ".%u", sensor.image);
	sensor.record = map_shared(suffix,
				   run_tree_offset(run_nr_trees(&sensor.plan)),
				   MAP_POPULATE);
	if (sensor.record && sensor.plan.timed) {
		sensor.ring = map_shared(RUN_RING_SUFFIX,
					 MARKPOOL_RING_BYTES(RUN_RING_ENTRIES),
					 MAP_POPULATE);
		sensor.record = sensor.ring ? sensor.record : NULL;
	}
	if (!sensor.record) {
		sensor_tell(RUN_REFUSE, "it cannot map its record: %s",
			    strerrordesc_np(errno));
		return;
	}
	mark_backtrace_bounds(mark_main_stack_floor(), mark_main_stack_top());
	mark_residency_overlook("/" RUN_DIRECTORY_PREFIX);
	prepare_pool();
	processes_start(pid);
	processes_start_services();
	/* This allocates, and the requests that follow set the clock again. */
	find_clock();
	objects_start();
	policy_start();
	heap_redirect_libc();
	event_prepare();
}

void sensor_start(void)
{
	static bool started;
	const char *paths;
	int saved = errno;

	/* An object that does not need libc may be initialised before it. */
	if (mark_unlikely(!started) && environ) {
		BYPASS;

		started = true;
		libc();
		calls_start();
		heap_next_malloc();
		paths = secure_getenv(RUN_ENV_BOARD) ?: "";
		snprintf(sensor.board_paths, sizeof(sensor.board_paths), "%s",
			 paths);
		join();
		if (!sensor.record) {
			imports_start();
			imports_redirect_all();
		}
		calls_connect(sensor.ring);
		sensor.started = true;
		errno = saved;
	}
	if (sensor.started && !sensor.record)
		self.thread = &self.idle;
}

/*
 * Every object's start-up code calls this, if it is defined, before the object's
 * constructors. So it comes first at start-up, and it sees each later load.
 */
EXPORTED void __gmon_start__(void)
{
	static void (*next)(void);
	bool first = !sensor.started;
	BYPASS;

	sensor_start();
	objects_refresh();
	if (!sensor.record)
		imports_redirect_all();
	if (first && sensor.started)
		next = dlsym(RTLD_NEXT, "__gmon_start__");
	if (next)
		next();
}

EXPORTED void mark_run_bypass(int step)
{
	self.local.bypass += step;
}

static void exit_main_thread(void *unused)
{
	policy_exiting();
}

/*
 * The loader searches a libmark that the program links before the one that we
 * link. If that is another release's, our calls go to it.
 */
static const char *foreign_libmark(void)
{
	const char *name;
	Dl_info found;

	if (!dladdr(mark_fail, &found))
		return NULL;
	name = strstr(found.dli_fname, "libmark.so.");
	return name && !strstr(name, "libmark.so." MARK_SOVERSION) ? name :
								     NULL;
}

/* A program that cannot be checked ends here, so that no run is wasted on it. */
static void before_main(void)
{
	struct run_message message = { .kind = RUN_MAIN };
	const char *own, *foreign;
	int saved = errno;
	BYPASS;

	foreign = foreign_libmark();
	if (foreign) {
		sensor_tell(RUN_REFUSE,
			    "it links %s, of another release; rebuild it",
			    foreign);
		libc()->_exit(MARK_EXIT_REFUSED);
	}
	objects_refresh();
	own = objects_own_allocator();
	if (own)
		snprintf(
			message.text, sizeof(message.text),
			"the program has its own %s, which markctl cannot see; link that allocator as a shared library",
			own);
	if (sensor.plan.pin)
		mark_residency_prepare(sensor.plan.late);
	processes_publish_pool();
	/* libc's own calls of exit(), as in err(), do not come through ours. */
	atexit(processes_exiting);
	__cxa_thread_atexit_impl(exit_main_thread, NULL, &sensor);
	if (sensor_ask(&message) && message.result)
		libc()->_exit(MARK_EXIT_REFUSED);
	errno = saved;
}

static int enter_main(int argc, char **argv, char **envp)
{
	int status;

	if (threads_know_self())
		before_main();
	pthread_cleanup_push(threads_end, NULL);
	status = program_main(argc, argv, envp);
	pthread_cleanup_pop(false);
	processes_exec_failed = false;
	processes_exiting();
	return status;
}

EXPORTED int __libc_start_main(main_function *main, int argc, char **argv,
			       void (*init)(void), void (*fini)(void),
			       void (*loader_fini)(void), void *stack_end)
{
	program_main = main;
	return libc()->__libc_start_main(enter_main, argc, argv, init, fini,
					 loader_fini, stack_end);
}
