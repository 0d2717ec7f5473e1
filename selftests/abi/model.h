/* SPDX-License-Identifier: GPL-2.0-only */
/* A model of one pool, exact enough to predict every result. */
#ifndef SELFTESTS_MODEL_H
#define SELFTESTS_MODEL_H

#include <stdbool.h>
#include <stdint.h>

#define MODEL_PAGES 8
/* The address space that a model needs: its pool, and a page to move it to. */
#define MODEL_SPAN (MODEL_PAGES + 1)

/* Each mask has a bit for each page. With none mapped, there is no pool. */
struct model {
	char *base;
	unsigned int nr_pages;
	unsigned int nr_header_pages;
	unsigned int mapped;
	unsigned int writable;
	unsigned int trimmed;
	unsigned int pinned;
	uint32_t seals;
	bool committed;
	bool inherited;
	char contents[MODEL_PAGES];
};

/*
 * Does one random thing to the pool and to its model. Returns NULL if they
 * agree, and otherwise what differed.
 */
const char *model_step(struct model *model, uint64_t *seed);

#endif /* SELFTESTS_MODEL_H */
