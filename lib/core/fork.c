// SPDX-License-Identifier: MIT
/* The library's fork handlers, in one table that fixes their order. */
#include "core/fork.h"

#include "core/threads_id.h"

_Atomic bool mark_fork_copies_pins;

static const struct mark_fork_handlers *_Atomic table[MARK_FORK_SLOTS];

/* A bit for each slot that was filled when this thread began its fork. */
static MARK_TLS unsigned char prepared;

_Static_assert(MARK_FORK_SLOTS <= 8 * sizeof(prepared), "a bit for each slot");

/* While this thread is inside fork(), its id in the parent; else 0. */
static MARK_TLS pid_t forking_in;

bool mark_fork_is_in_child(void)
{
	return forking_in && forking_in != threads_id_of(pthread_self());
}

void mark_fork_prepare(void)
{
	forking_in = threads_id_of(pthread_self());
	prepared = 0;
	for (int slot = MARK_FORK_SLOTS; slot--;) {
		const struct mark_fork_handlers *handlers = table[slot];

		if (!handlers)
			continue;
		prepared |= 1U << slot;
		if (handlers->prepare)
			handlers->prepare();
	}
}

static void in_parent(void)
{
	for (int slot = 0; slot < MARK_FORK_SLOTS; slot++)
		if (prepared & 1U << slot && table[slot]->parent)
			table[slot]->parent();
	forking_in = 0;
}

static void in_child(void)
{
	for (int slot = 0; slot < MARK_FORK_SLOTS; slot++)
		if (table[slot] && table[slot]->child)
			table[slot]->child();
	forking_in = 0;
}

static void install(void)
{
	pthread_atfork(mark_fork_prepare, in_parent, in_child);
}

void mark_fork_register(enum mark_fork_slot slot,
			const struct mark_fork_handlers *handlers)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	table[slot] = handlers;
	pthread_once(&once, install);
}
