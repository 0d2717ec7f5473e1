// SPDX-License-Identifier: GPL-2.0-only
/* Does the tracepoint sched_process_exit say whether the process is over? */
#include <trace/events/sched.h>

static inline void probe(void (*callback)(void *, struct task_struct *, bool))
{
	check_trace_callback_type_sched_process_exit(callback);
}
