// SPDX-License-Identifier: MIT
/*
 * Where tasks with after_seal wait for the seal. None of this is on a hot path, so
 * every step is sequentially consistent.
 */
#include "task/gate.h"

#include <mark/delay.h>
#include <stdatomic.h>

#include "core/futex.h"

static _Atomic enum mark_gate gate;

/* Counts the changes to the gate and to tickets. Waiting tasks sleep on it. */
static uint32_t changes;

static _Atomic unsigned int waiting;

static void announce(void)
{
	__atomic_add_fetch(&changes, 1, __ATOMIC_SEQ_CST);
	if (waiting)
		mark_futex_wake_all(&changes);
}

void mark_gate_set(enum mark_gate state)
{
	enum mark_gate old = gate;

	while ((old < MARK_GATE_OPEN || state == MARK_GATE_SHUT) &&
	       !atomic_compare_exchange_weak(&gate, &old, state))
		;
	announce();
}

bool mark_gate_has_failed(void)
{
	return gate == MARK_GATE_FAILED;
}

static enum mark_ticket settle(_Atomic enum mark_ticket *ticket)
{
	enum mark_ticket undecided = MARK_TICKET_WAITING;

	atomic_compare_exchange_strong(ticket, &undecided,
				       gate == MARK_GATE_OPEN ?
					       MARK_TICKET_ADMITTED :
					       MARK_TICKET_CANCELLED);
	return *ticket;
}

bool mark_gate_pass(_Atomic enum mark_ticket *ticket)
{
	waiting++;
	for (;;) {
		uint32_t seen = __atomic_load_n(&changes, __ATOMIC_SEQ_CST);

		if (*ticket != MARK_TICKET_WAITING || gate >= MARK_GATE_OPEN)
			break;
		mark_futex_wait(&changes, seen, MARK_FOREVER);
	}
	waiting--;
	return settle(ticket) == MARK_TICKET_ADMITTED;
}

bool mark_gate_cancel(_Atomic enum mark_ticket *ticket)
{
	if (settle(ticket) == MARK_TICKET_ADMITTED)
		return false;
	announce();
	return true;
}
