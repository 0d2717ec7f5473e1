/* SPDX-License-Identifier: MIT */
/* How to tell that a file is the one that was loaded. */
#ifndef MARKCTL_SYMBOLS_IDENTITY_H
#define MARKCTL_SYMBOLS_IDENTITY_H

#include <libelf.h>

#include "model.h"

struct identity {
	uint64_t code_end; /* the test for a file that has no build id */
	uint64_t build_id_size;
	uint8_t build_id[32]; /* a longer one is cut; zeroes follow a shorter */
};

bool identity_matches(const struct identity *identity, Elf *elf);

/* The file at @fd, for elf_end(), or NULL if it has another identity. */
Elf *identity_open(const struct identity *identity, int fd);

#endif /* MARKCTL_SYMBOLS_IDENTITY_H */
