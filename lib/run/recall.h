/* SPDX-License-Identifier: MIT */
/*
 * Recognises a call stack that has been seen before, without unwinding it.
 *
 * Each word that an unwinder reads decides where it reads next. So a stack is
 * the same as an earlier one if the same words lie at the same places, and
 * comparing them is many times cheaper than looking each up in a table.
 */
#ifndef MARK_RUN_RECALL_H
#define MARK_RUN_RECALL_H

#include <mark/base.h>

#define RECALL_ROOTS (1 << 11)
#define RECALL_STEPS (1 << 16)

/*
 * As a step's offset: the stack ends here. The word has its first step above
 * its value, and @other is the first step of the stack that last came after it.
 */
#define RECALL_END UINT32_MAX

/**
 * struct recall_step - One word to compare. If it is equal, the next follows.
 * @word: What was there. In a stack's first step, the frame's address.
 * @offset: Where, from the frame. In a first step, the caller's key.
 * @other: The step to try if it differs, or 0.
 */
struct recall_step {
	uint64_t word;
	uint32_t offset;
	_Atomic uint32_t other;
};

/* All zeroes is empty. It only grows, and takes no lock. */
struct recall {
	_Atomic uint32_t used;
	_Atomic uint32_t roots[RECALL_ROOTS];
	struct recall_step steps[RECALL_STEPS];
};

/* A stack, by its innermost frame record, and what else tells events apart. */
struct recall_query {
	const char *frame;
	uint32_t key;
};

/* The value that was kept for this stack, or 0. */
uint64_t recall_find(struct recall *recall, struct recall_query query);

/*
 * Keeps @value, of 48 bits, if there is room. mark_backtrace() must just have
 * followed the same stack to its end: this checks no address.
 */
void recall_keep(struct recall *recall, struct recall_query query,
		 uint64_t value);

/* An object has been unloaded: no stack that was kept is to be found again. */
void recall_expire(void);

#endif /* MARK_RUN_RECALL_H */
