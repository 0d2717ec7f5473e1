/* SPDX-License-Identifier: MIT */
/* Moves the first instructions of a function, to make room there for a jump. */
#ifndef MARKCTL_SYMBOLS_PROLOGUE_H
#define MARKCTL_SYMBOLS_PROLOGUE_H

#include "symbols/binary.h"

#define PROLOGUE_JUMP_BYTES 5

struct prologue {
	uint64_t start; /* the address in the file at which to write the jump */
	uint64_t end; /* of what has been moved, which keeps its layout */
	uint8_t replaced[PROLOGUE_JUMP_BYTES];
	GByteArray *code; /* the moved instructions, and a jump back */
};

/*
 * Fills in @prologue with code that is to run at @to, an address less the load bias.
 * Fails with the reason if the move could change what the function does.
 */
bool prologue_move(struct prologue *prologue, struct binary *binary,
		   const struct function *function, uint64_t to,
		   GError **error);

#endif /* MARKCTL_SYMBOLS_PROLOGUE_H */
