// SPDX-License-Identifier: MIT
/* Tasks: their memory, their start and their end. */
#include "task/task.h"

#include <errno.h>
#include <limits.h>
#include <mark/units.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>

#include "core/overflow.h"
#include "core/segments.h"
#include "core/settings.h"
#include "core/stack.h"
#include "kernel/memory_limit.h"
#include "task/priority.h"
#include "task/scratch.h"

/* This is weak, so that a program with MARK_EX=0 does not link it. */
#pragma weak mark_capture

#define DEFAULT_STACK_BYTES (256 << 10)

/* Far past any memory, and low enough that sums of sizes cannot wrap. */
#define SIZE_LIMIT ((size_t)1 << 46)

/* libc's descriptor, its spare TLS for dlopen(), and the frames above ours. */
#define LIBC_BYTES (12 << 10)

MARK_TLS struct mark_task *mark_current_task;

static int add_tls(struct dl_phdr_info *info, size_t size, void *total)
{
	mark_for_each_segment(tls, info, PT_TLS)
		*(size_t *)total += tls->p_memsz + 2 * tls->p_align;
	return 0;
}

/* What libc takes from the top of a stack that it is given, at most. */
static size_t libc_share(void)
{
	size_t total = LIBC_BYTES;

	dl_iterate_phdr(add_tls, &total);
	return mark_whole_pages(total);
}

static int resolve_policy(struct mark_task_attr *attr)
{
	switch (attr->policy) {
	case SCHED_OTHER:
		/*
		 * A creator that is not real-time may lack the right to leave its
		 * policy, such as SCHED_IDLE, so the task inherits that.
		 */
		if (attr->priority)
			attr->policy = SCHED_FIFO;
		else if (!mark_is_realtime(sched_getscheduler(0)))
			attr->policy = MARK_POLICY_INHERIT;
		break;
	case SCHED_FIFO:
	case SCHED_RR:
	case SCHED_BATCH:
	case SCHED_IDLE:
	case MARK_POLICY_INHERIT:
		if (mark_is_realtime(attr->policy) == !attr->priority)
			return mark_fail(
				EINVAL, "the policy of task \"%s\" %s priority",
				attr->name,
				attr->priority ? "takes no" : "needs a");
		break;
	default:
		return mark_fail(
			EINVAL,
			"policy %d of task \"%s\" is not SCHED_OTHER, FIFO, RR, BATCH or IDLE",
			attr->policy, attr->name);
	}
	return mark_check_priority(attr->priority);
}

static int resolve(struct mark_task_attr *attr)
{
	if (attr->secondary_stack &&
	    attr->secondary_stack_size < 2 * MARK_SCRATCH_ALIGN)
		return mark_fail(
			EINVAL,
			"a buffer for the secondary stack needs a secondary_stack_size of %d or more",
			2 * MARK_SCRATCH_ALIGN);
	if (!attr->stack_size)
		attr->stack_size = mark_setting_size(
			mark_configured()->task_stack_size, "MARK_TASK_STACK");
	attr->stack_size = MAX(attr->stack_size ?: DEFAULT_STACK_BYTES,
			       (size_t)PTHREAD_STACK_MIN);
	if (!attr->secondary_stack_size)
		attr->secondary_stack_size =
			mark_ss_default_size(attr->stack_size);
	if (!attr->alloca_size)
		attr->alloca_size = attr->stack_size;
	if ((attr->stack_size | attr->secondary_stack_size |
	     attr->alloca_size) >= SIZE_LIMIT)
		return mark_fail(
			ENOMEM,
			"a stack of task \"%s\" is larger than any memory",
			attr->name);
	attr->stack_size = mark_whole_pages(attr->stack_size);
	attr->alloca_size = mark_scratch_round(attr->alloca_size);
	if (!attr->secondary_stack)
		attr->secondary_stack_size =
			mark_scratch_round(attr->secondary_stack_size);
	return resolve_policy(attr);
}

static bool populate(char *start, size_t bytes, int value)
{
	if (mprotect(start, bytes, PROT_READ | PROT_WRITE))
		return false;
	memset(start, value, bytes);
	return true;
}

/*
 * A task lies in anonymous memory, which mark_seal() pins with all other data. In
 * a region, the guards would be pinned and charged too.
 */
static struct mark_task *map_task(const struct mark_task_attr *attr)
{
	size_t own_ss = attr->secondary_stack ? 0 : attr->secondary_stack_size;
	size_t lower = attr->stack_size + libc_share();
	size_t upper = mark_whole_pages(MARK_SIGNAL_STACK_BYTES +
					sizeof(struct mark_task) + own_ss +
					attr->alloca_size);
	size_t size = 2 * MARK_GUARD_BYTES + lower + upper;
	struct mark_task *task;
	char *mapping;

	if (mark_memory_check(0, "make a task", lower + upper))
		return NULL;
	mapping = mmap(NULL, size, PROT_NONE,
		       MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
	if (mapping == MAP_FAILED)
		goto err;
	if (!populate(mapping + MARK_GUARD_BYTES, lower, MARK_STACK_PAINT) ||
	    !populate(mapping + size - upper, upper, 0))
		goto err_unmap;
	task = (struct mark_task *)(mapping + size - upper +
				    MARK_SIGNAL_STACK_BYTES);
	task->attr = *attr;
	task->mapping = mapping;
	task->mapping_size = size;
	task->libc_bytes = lower;
	return task;

err_unmap:
	munmap(mapping, size);
err:
	mark_fail(ENOMEM, "cannot map %s for task \"%s\": %m",
		  mark_format_size(lower + upper).text, attr->name);
	return NULL;
}

static void settle(struct mark_task *task)
{
	const struct mark_task_attr *attr = &task->attr;
	char *pool = (char *)(task + 1);

	mark_current_task = task;
	prctl(PR_SET_NAME, task->name);
	mark_watch_known_stack(&(struct mark_stack){
		.task = task->name,
		.top = task->mapping + MARK_GUARD_BYTES + attr->stack_size,
		.size = attr->stack_size,
		.lowest = task->mapping,
		.signal_stack = (char *)task - MARK_SIGNAL_STACK_BYTES,
	});
	mark_alloca_init(pool, attr->alloca_size);
	mark_ss_init(attr->secondary_stack ? attr->secondary_stack :
					     pool + attr->alloca_size,
		     attr->secondary_stack_size);
	task->ss = &mark_ss;
	task->alloca_pool = &mark_alloca_pool;
	/* A pthread_attr_t cannot hold these two. */
	if (attr->policy == SCHED_BATCH || attr->policy == SCHED_IDLE)
		task->policy_error =
			pthread_setschedparam(pthread_self(), attr->policy,
					      &(struct sched_param){ 0 });
	sem_post(&task->started);
}

/*
 * Calls the function from the top of the stack that was asked for. It skips the
 * room that libc did not use, so that sizes and peaks mean the same everywhere.
 */
static __attribute__((no_sanitize_address)) void call_at_top(void *arg)
{
	struct mark_task *task = arg;
	char *top = task->mapping + MARK_GUARD_BYTES + task->attr.stack_size;
	char *here = __builtin_frame_address(0);
	void *skipped = __builtin_alloca(here > top ? here - top : 1);

	task->fn(task->arg);
	__asm__ __volatile__("" : : "r"(skipped));
}

static void finish(void *task)
{
	/* pthread_exit() may have left these pointing into dead frames. */
	mark_state.handler = NULL;
	mark_state.deferred = NULL;
	mark_unwatch_stack();
	__atomic_store_n(&((struct mark_task *)task)->done, true,
			 __ATOMIC_RELEASE);
}

static void call_guarded(void *arg)
{
	struct mark_task *task = arg;

	task->raised = task->guard(call_at_top, task, &task->occurrence);
}

static void call(struct mark_task *task)
{
	if (!task->guard)
		call_at_top(task);
	else if (mark_capture(call_guarded, task, &task->thrown,
			      &task->occurrence))
		task->raised = true;
}

static void *run(void *arg)
{
	struct mark_task *task = arg;

	settle(task);
	pthread_cleanup_push(finish, task);
	if (!task->policy_error && mark_gate_pass(&task->ticket))
		call(task);
	pthread_cleanup_pop(true);
	return NULL;
}

static int create_thread(struct mark_task *task)
{
	struct sched_param param = { .sched_priority = task->attr.priority };
	const int policy = task->attr.policy;
	pthread_attr_t attr;
	int err = 0;

	pthread_attr_init(&attr);
	pthread_attr_setstack(&attr, task->mapping + MARK_GUARD_BYTES,
			      task->libc_bytes);
	if (policy != MARK_POLICY_INHERIT) {
		pthread_attr_setinheritsched(&attr, PTHREAD_EXPLICIT_SCHED);
		pthread_attr_setschedpolicy(
			&attr, mark_is_realtime(policy) ? policy : SCHED_OTHER);
		pthread_attr_setschedparam(&attr, &param);
	}
	if (task->attr.cpus)
		err = pthread_attr_setaffinity_np(&attr, sizeof(cpu_set_t),
						  task->attr.cpus);
	if (!err)
		err = pthread_create(&task->thread, &attr, run, task);
	pthread_attr_destroy(&attr);
	return err;
}

static int spawn(struct mark_task *task)
{
	int err;

	sem_init(&task->started, 0, 0);
	err = create_thread(task);
	if (!err) {
		while (sem_wait(&task->started))
			;
		err = task->policy_error;
		if (err)
			pthread_join(task->thread, NULL);
	}
	if (err == EPERM && task->attr.priority)
		return mark_fail_priority(task->attr.priority);
	if (err == EINVAL && task->attr.cpus)
		return mark_fail(
			err,
			"none of the cpus of task \"%s\" is online and in this process's cpuset",
			task->name);
	/* libc calls malloc() for a new thread, and says EAGAIN if that fails. */
	if (err == EAGAIN || err == ENOMEM)
		return mark_fail(
			err,
			"cannot start task \"%s\": malloc() is sealed or full, or the limit on threads (ulimit -u) is reached",
			task->name);
	if (err)
		return mark_fail(err, "cannot start task \"%s\": %s",
				 task->name, strerror(err));
	return 0;
}

struct mark_task *mark_task_start(const struct mark_task_attr *given,
				  void (*fn)(void *arg), void *arg,
				  mark_guard_fn *guard)
{
	struct mark_task_attr attr = { 0 };
	struct mark_task *task;

	if (given)
		attr = *given;
	if (!attr.name)
		attr.name = "task";
	if (!fn) {
		mark_fail(EINVAL, "task \"%s\" has no function", attr.name);
		return NULL;
	}
	task = resolve(&attr) ? NULL : map_task(&attr);
	if (!task)
		return NULL;
	snprintf(task->name, sizeof(task->name), "%s", attr.name);
	task->attr.name = task->name;
	task->fn = fn;
	task->arg = arg;
	task->guard = guard;
	task->ticket = attr.after_seal ? MARK_TICKET_WAITING :
					 MARK_TICKET_ADMITTED;
	if (spawn(task)) {
		munmap(task->mapping, task->mapping_size);
		return NULL;
	}
	return task;
}

bool mark_task_cancel(struct mark_task *task)
{
	return mark_gate_cancel(&task->ticket);
}

static void raise_unsealed(void *name)
{
	mark_raise(mark_program_error, "task \"%s\" never ran: the seal failed",
		   (const char *)name);
}

bool mark_task_done(const struct mark_task *task)
{
	return __atomic_load_n(&task->done, __ATOMIC_ACQUIRE);
}

static bool reap(struct mark_task *task, struct mark_occurrence *occurrence,
		 bool rethrow)
{
	struct mark_thrown thrown;
	bool raised, stranded;
	int err;

	if (!task)
		mark_raise(mark_program_error, "no task to join");
	stranded = task->ticket == MARK_TICKET_WAITING &&
		   mark_gate_has_failed() && mark_task_cancel(task);
	err = pthread_join(task->thread, NULL);
	if (err)
		mark_raise(mark_program_error, "cannot join task \"%s\": %s",
			   task->name, strerror(err));
	if (stranded && !task->guard)
		raise_unsealed(task->name);
	else if (stranded)
		task->raised = task->guard(raise_unsealed, task->name,
					   &task->occurrence);
	raised = task->raised;
	if (raised && occurrence)
		*occurrence = task->occurrence;
	thrown = task->thrown;
	munmap(task->mapping, task->mapping_size);
	mark_thrown_release(&thrown, rethrow);
	return raised;
}

bool mark_task_join_guarded(struct mark_task *task,
			    struct mark_occurrence *occurrence)
{
	return reap(task, occurrence, false);
}

void mark_task_join(struct mark_task *task)
{
	struct mark_occurrence occurrence;

	if (reap(task, &occurrence, true))
		mark_reraise(&occurrence);
}
