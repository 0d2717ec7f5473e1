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

uint64_t verdict_count(const struct run *run, const struct process *process,
		       enum event event)
{
	const struct forbidden forbidden = run_forbidden_by_context(run);
	uint64_t count = 0;

	if (process->dropped[event] &&
	    run_forbidden_anywhere(run) & EVENT_BIT(event))
		count = process->dropped[event];
	for_each_item(const struct sample, sample, process->samples[event])
		if (sample_fails(sample, event, &forbidden))
			count += sample->count;
	return count;
}

bool verdict_came_late(const struct run *run, const struct process *process)
{
	const struct forbidden forbidden = run_forbidden_by_context(run);
	unsigned int if_dropped = run_forbidden_anywhere(run);

	for (enum event event = 0; event < NR_EVENTS; event++) {
		if (process->dropped[event] && if_dropped & EVENT_BIT(event))
			return true;
		for_each_item(const struct sample, sample,
			      process->samples[event])
			if (sample_fails(sample, event, &forbidden))
				return true;
	}
	return false;
}

enum verdict run_verdict(const struct run *run)
{
	enum verdict verdict = VERDICT_UNSEALED;

	if (run->profile_only)
		return VERDICT_NONE;
	if (run->notes[NOTE_REFUSAL]->len)
		return VERDICT_NOT_CHECKED;
	if (run_overruns(run))
		return VERDICT_LATE;
	for_each_process(process, run) {
		if (verdict_came_late(run, process))
			return VERDICT_LATE;
		if (process->sealed)
			verdict = VERDICT_CLEAN;
	}
	return verdict;
}

void verdict_settle(struct run *run)
{
	bool late = run_verdict(run) == VERDICT_LATE;

	for_each_pointer(char, doubt, run->notes[NOTE_DOUBT]) {
		if (!late)
			g_ptr_array_remove(run->notes[NOTE_UNCHECKED], doubt);
		run_note(run, late ? NOTE_UNCHECKED : NOTE_REFUSAL, "%s",
			 doubt);
	}
}

int run_exit_status(const struct run *run)
{
	enum verdict verdict = run_verdict(run);

	if (verdict == VERDICT_NOT_CHECKED)
		return MARK_EXIT_REFUSED;
	if (run->stopped || run->attached)
		return verdict == VERDICT_LATE ? EXIT_LATE : 0;
	if (run->signal)
		return 128 + run->signal;
	if (!run->exit_code && verdict == VERDICT_LATE)
		return EXIT_LATE;
	return run->exit_code;
}
