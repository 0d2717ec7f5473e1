// SPDX-License-Identifier: MIT
/* Whether a run passed. */
#include "judge/verdict.h"

#include <mark/base.h>

const char *const verdict_names[NR_VERDICTS] = {
	[VERDICT_UNSEALED] = "not-sealed",
	[VERDICT_CLEAN] = "clean",
	[VERDICT_LATE] = "late",
	[VERDICT_NOT_CHECKED] = "not-checked",
	[VERDICT_NONE] = "none",
};

static bool came_late(const struct process *process, enum event event)
{
	for_each_item(const struct sample, sample, process->samples[event])
		if (sample->phase == PHASE_CHECKED)
			return true;
	return process->dropped[event];
}

enum verdict run_verdict(const struct run *run)
{
	enum verdict verdict = VERDICT_UNSEALED;

	if (run->profile_only)
		return VERDICT_NONE;
	if (run->notes[NOTE_REFUSAL]->len)
		return VERDICT_NOT_CHECKED;
	for_each_process(process, run) {
		if (came_late(process, EVENT_ALLOC) ||
		    came_late(process, EVENT_FAULT))
			return VERDICT_LATE;
		if (process->sealed)
			verdict = VERDICT_CLEAN;
	}
	return verdict;
}

int run_exit_status(const struct run *run)
{
	enum verdict verdict = run_verdict(run);

	if (verdict == VERDICT_NOT_CHECKED)
		return MARK_EXIT_REFUSED;
	if (run->signal)
		return 128 + run->signal;
	if (!run->exit_code && verdict == VERDICT_LATE)
		return EXIT_LATE;
	return run->exit_code;
}
