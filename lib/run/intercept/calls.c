// SPDX-License-Identifier: MIT
/* Reports the calls of a scope that lock, sleep or enter the kernel. */
#include "run/intercept/calls.h"

#include <common/scope.h>
#include <dlfcn.h>
#include <errno.h>
#include <string.h>

#include "run/intercept/wrappers.h"

#pragma GCC visibility push(hidden)
extern struct call calls_first[], calls_end[];

/* The linker's names for the bounds of this library's code. */
extern const char __ehdr_start[], __etext[];
#pragma GCC visibility pop

_Static_assert(sizeof(struct call) == 40, "stubs.S has the layout");
_Static_assert(!offsetof(struct self, alert), "stubs.S tests it");

static void find(struct call *call)
{
	void *next = *call->version ?
			     dlvsym(RTLD_NEXT, call->name, call->version) :
			     dlsym(RTLD_NEXT, call->name);

	call->next = next;
	__atomic_store_n(&call->found, true, __ATOMIC_RELEASE);
}

void calls_start(void)
{
	for (struct call *call = calls_first; call < calls_end; call++)
		find(call);
}

void calls_connect(bool timed)
{
	for (struct call *call = calls_first; call < calls_end; call++) {
		for (enum run_wait wait = 0; timed && wait < NR_RUN_WAITS;
		     wait++)
			if (!strcmp(call->name, run_wait_names[wait]))
				call->wait = wait;
		if (!call->wait)
			call->direct = call->next;
	}
}

struct event_place calls_record(enum run_kind kind, const char *name,
				const void *from)
{
	struct event_place place = EVENT_NOWHERE;
	struct markpool_event event;
	int saved = errno;

	/* An allocator's calls are part of the heap call that was recorded. */
	if (self.in_allocator || ((const char *)from >= __ehdr_start &&
				  (const char *)from < __etext))
		return EVENT_NOWHERE;
	event = event_begin(kind);
	if (event.phase && event.context == MARKPOOL_CONTEXT_SCOPE)
		place = event_add_call(&event, event_locate(&event, from),
				       name);
	errno = saved;
	return place;
}

struct event_place calls_record_row(const struct call *call, const void *from)
{
	switch (call->kind) {
	case CALL_SYSCALL:
		return calls_record(RUN_CALL, call->name, from);
	case CALL_WAIT:
		return calls_record(RUN_WAIT, call->name, from);
	case CALL_UNLOCK:
		/* A lock and its release are one finding. */
		if (self.locks_held) {
			self.locks_held--;
			return EVENT_NOWHERE;
		}
		return calls_record(RUN_LOCK, call->name, from);
	case CALL_LOCK:
		self.locks_held += call->how && call->how != TAKE_SPIN;
		return calls_record(RUN_LOCK, call->name, from);
	default:
		return EVENT_NOWHERE;
	}
}

long calls_timed(const struct call *call, const long words[CALL_WORDS],
		 struct event_place place, const void *from)
{
	const struct timed_wait wait =
		call->wait ? timing_begin_wait(call->wait, words, from) :
			     (struct timed_wait){ 0 };
	uint64_t start = place.tree ? markpool_ticks() : 0, end;
	long result = call->next(words[0], words[1], words[2], words[3],
				 words[4], words[5]);

	end = start ? markpool_ticks() : 0;
	timing_end_any_wait(&wait);
	if (end > start) {
		BYPASS;

		markpool_event_waited(place.tree, place.node, end - start);
	}
	return result;
}

call_function *calls_enter(struct call *call, long words[CALL_WORDS],
			   const void *from)
{
	struct event_place place;

	if (!__atomic_load_n(&call->found, __ATOMIC_ACQUIRE))
		find(call);
	if (call->kind == CALL_SETJMP)
		jumps_mark((struct __jmp_buf_tag *)words[0]);
	place = sensor_in_scope() ? calls_record_row(call, from) :
				    EVENT_NOWHERE;
	if (call->kind != CALL_WAIT)
		place = EVENT_NOWHERE;
	if (!place.tree && !call->wait)
		return call->next;
	/* A frame of ours would be one more for the module to unwind. */
	if (!place.tree && sensor.plan.module) {
		timing_pass_wait(from);
		return call->next;
	}
	words[0] = calls_timed(call, words, place, from);
	return NULL;
}
