/* SPDX-License-Identifier: MIT */
/* Where tasks with after_seal wait for the seal. */
#ifndef MARK_TASK_GATE_H
#define MARK_TASK_GATE_H

#include <stdbool.h>

/**
 * enum mark_gate - What has become of the process seal
 * @MARK_GATE_SHUT: It has not been tried.
 * @MARK_GATE_FAILED: Each try has failed. Tasks wait on, as another may follow.
 * @MARK_GATE_OPEN: It has succeeded.
 * @MARK_GATE_ABANDONED: Shutdown came first.
 */
enum mark_gate {
	MARK_GATE_SHUT,
	MARK_GATE_FAILED,
	MARK_GATE_OPEN,
	MARK_GATE_ABANDONED,
};

/* One task's fate. Whichever of the last two comes first stays. */
enum mark_ticket {
	MARK_TICKET_WAITING,
	MARK_TICKET_ADMITTED,
	MARK_TICKET_CANCELLED,
};

/* Once it is open or abandoned, only MARK_GATE_SHUT changes the gate. */
void mark_gate_set(enum mark_gate state);
bool mark_gate_has_failed(void);

/* Sleeps until @ticket is settled. Returns whether the task may run. */
bool mark_gate_pass(_Atomic enum mark_ticket *ticket);

/* Cancels @ticket unless the gate has opened. Returns whether it is cancelled. */
bool mark_gate_cancel(_Atomic enum mark_ticket *ticket);

#endif /* MARK_TASK_GATE_H */
