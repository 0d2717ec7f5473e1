/* SPDX-License-Identifier: MIT */
/* Turning an object's call frame information into the unwinder's rows. */
#ifndef MARK_UNWIND_CFI_H
#define MARK_UNWIND_CFI_H

#include <linux/markpool_profile.h>
#include <mark/base.h>

/* Offsets of a function in the code, and of its entry in .debug_frame. */
struct mark_debug_function {
	uint32_t start;
	uint32_t entry;
};

/**
 * struct mark_debug_frame - A copy of an object's .debug_frame, or all zeroes
 * @bytes: The section.
 * @size: Its size.
 * @functions: What it describes, in order of address.
 * @count: Their number.
 */
struct mark_debug_frame {
	const uint8_t *bytes;
	size_t size;
	struct mark_debug_function *functions;
	size_t count;
};

/**
 * struct mark_cfi - Where an object's call frame information is in memory
 * @header: Its .eh_frame_hdr.
 * @low: The first byte that may be read.
 * @high: The byte after the last.
 * @code: The address of its code, from which rows count.
 * @entry: Where a process starts in it, if that may have no description.
 * @length: Of its code.
 * @debug: Describes the functions that .eh_frame does not.
 */
struct mark_cfi {
	const uint8_t *header;
	const uint8_t *low;
	const uint8_t *high;
	uintptr_t code;
	uintptr_t entry;
	uint32_t length;
	struct mark_debug_frame debug;
};

/* The number of functions in .eh_frame, as a guide to the number of rows. */
size_t mark_cfi_functions(const struct mark_cfi *cfi);

/*
 * Writes the table, sorted, to @rows. A function whose description is malformed
 * or is beyond a row's means gets MARKPOOL_RULE_CUT. Returns the number of rows
 * in the table, which is whole only if that is at most @room.
 */
size_t mark_cfi_compile(const struct mark_cfi *cfi, struct markpool_row *rows,
			size_t room);

#endif /* MARK_UNWIND_CFI_H */
