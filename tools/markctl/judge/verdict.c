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

bool verdict_came_late(const struct run *run, const struct process *process)
{
	unsigned int forbidden = run_forbidden(run);

	for (enum event event = 0; event < NR_EVENTS; event++)
		if (forbidden & EVENT_BIT(event) && came_late(process, event))
			return true;
	return false;
}

enum verdict run_verdict(const struct run *run)
{
	enum verdict verdict = VERDICT_UNSEALED;

	if (run->profile_only)
		return VERDICT_NONE;
	if (run->notes[NOTE_REFUSAL]->len)
		return VERDICT_NOT_CHECKED;
	for_each_process(process, run) {
		if (verdict_came_late(run, process))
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
	if (run->stopped)
		return verdict == VERDICT_LATE ? EXIT_LATE : 0;
	if (run->signal)
		return 128 + run->signal;
	if (!run->exit_code && verdict == VERDICT_LATE)
		return EXIT_LATE;
	return run->exit_code;
}
