/* SPDX-License-Identifier: MIT */
/* Moves the first instructions of a function, to make room there for a jump. */
#ifndef MARKCTL_SYMBOLS_PROLOGUE_H
#define MARKCTL_SYMBOLS_PROLOGUE_H

#include "symbols/binary.h"

#define PROLOGUE_JUMP_BYTES 5

struct prologue {
	uint64_t start; /* where the jump is to go, as the file counts */
	uint64_t end; /* of what has been moved, which keeps its layout */
	uint8_t replaced[PROLOGUE_JUMP_BYTES];
	GByteArray
		*code; /* does what that did, and then rejoins the function */
};

/*
 * Fills in @prologue with code that is to run at @to, which counts as the file's
 * addresses do. Fails with the reason if the function might then do anything else.
 */
bool prologue_move(struct prologue *prologue, struct binary *binary,
		   const struct function *function, uint64_t to,
		   GError **error);

#endif /* MARKCTL_SYMBOLS_PROLOGUE_H */
