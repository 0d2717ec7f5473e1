/* SPDX-License-Identifier: MIT */
/* Keeps markctl from blaming the program for what our constructors do. */
#ifndef MARK_CORE_CONSTRUCTOR_H
#define MARK_CORE_CONSTRUCTOR_H

/* libmark-run defines this. A @step of 1 begins our own work, and -1 ends it. */
#pragma weak mark_run_bypass
void mark_run_bypass(int step);

static inline int mark_own_work_step(int step)
{
	if (mark_run_bypass)
		mark_run_bypass(step);
	return -step;
}

static inline void mark_own_work_end(const int *step)
{
	mark_own_work_step(*step);
}

/* A timed seal can come before main(), so each constructor begins with this. */
#define MARK_OWN_WORK                                                 \
	const int own_work                                            \
		__attribute__((cleanup(mark_own_work_end), unused)) = \
			mark_own_work_step(1)

#endif /* MARK_CORE_CONSTRUCTOR_H */
