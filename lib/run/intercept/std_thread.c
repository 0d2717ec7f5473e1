// SPDX-License-Identifier: MIT
/*
 * Finds where a std::thread's work ends and its teardown begins.
 *
 * libstdc++'s routine makes a virtual call for the work, and then destroys the
 * function and all that it captured. We stand in for that one call. The table
 * is part of libstdc++'s ABI, as programs are compiled with their own.
 * markctl finds other runtimes' teardown by its stack, but that needs symbols.
 */
#include "run/intercept/wrappers.h"

#include <mark/base.h>
#include <pthread.h>
#include <string.h>

#include "run/libc.h"
#include "run/threads.h"

/* The start of a std::thread::_State. */
struct state {
	const struct state_methods *methods;
};

struct state_methods {
	void (*destructors[2])(struct state *state);
	void (*run)(struct state *state);
};

static MARK_TLS const struct state_methods *displaced;

static bool is_std_thread(routine_function *routine)
{
	return strstr(libc_object_path(routine) ?: "", "/libstdc++.so");
}

static void run(struct state *state)
{
	state->methods = displaced;
	pthread_cleanup_push(threads_tear_down, NULL);
	state->methods->run(state);
	pthread_cleanup_pop(true);
}

void std_thread_follow(routine_function *routine, void *argument)
{
	static const struct state_methods ours = { .run = run };
	struct state *state = argument;

	if (!is_std_thread(routine))
		return;
	displaced = state->methods;
	state->methods = &ours;
}
