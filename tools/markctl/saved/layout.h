/* SPDX-License-Identifier: MIT */
/* The records of a saved run. Documentation/saved-run.rst describes them. */
#ifndef MARKCTL_SAVED_LAYOUT_H
#define MARKCTL_SAVED_LAYOUT_H

#include <stdint.h>

#define SAVED_MAGIC "MARKRUN\n"

/*
 * Version 1 has no "forbid", a zero for each role, and shorter samples. Version 2
 * has no "loops": a reader that ignored those would call a late run clean.
 */
#define SAVED_VERSION 3

enum saved_part {
	SAVED_DESCRIPTION,
	SAVED_TEXTS,
	SAVED_FRAMES,
	SAVED_STACKS, /* of struct tree_node, without the root */
	SAVED_SAMPLES,
	NR_SAVED_PARTS
};

struct saved_header {
	char magic[8];
	uint32_t version;
	uint32_t checksum; /* CRC-32 of all that follows the header */
	uint64_t part_bytes[NR_SAVED_PARTS];
};

/* Texts are numbered from 1, and 0 is none. */
struct saved_frame {
	uint64_t offset;
	uint64_t entry;
	uint32_t function;
	uint32_t file;
	uint32_t object;
	uint32_t line;
	uint32_t inlined;
	uint32_t reserved;
};

struct saved_sample {
	uint64_t count;
	uint64_t bytes;
	uint64_t first_ns;
	uint32_t process;
	uint32_t tid;
	uint32_t stack;
	uint32_t mapping;
	uint8_t event;
	uint8_t phase;
	uint8_t action;
	uint8_t context;
	uint32_t role;
	/* In version 1 a sample ends here. */
	uint64_t total_ns;
	uint64_t longest_ns;
	uint32_t call;
	uint32_t other_stack;
	uint32_t other_role;
	uint32_t reserved;
};

#define SAVED_SAMPLE_V1_BYTES 48

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
	       "saved runs are little-endian");
_Static_assert(sizeof(struct saved_header) == 56, "the layout is fixed");
_Static_assert(sizeof(struct saved_frame) == 40, "the layout is fixed");
_Static_assert(sizeof(struct saved_sample) == 80, "the layout is fixed");

#endif /* MARKCTL_SAVED_LAYOUT_H */
