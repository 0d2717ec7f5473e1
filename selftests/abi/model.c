// SPDX-License-Identifier: GPL-2.0-only
/* A model of one pool, exact enough to predict every result. */
#include "model.h"

#include <signal.h>
#include <stdio.h>

#include "abi.h"
#include "seeded.h"

#define ALLOC MARKPOOL_SEAL_ALLOC
#define WRITE MARKPOOL_SEAL_WRITE

/* One operation: the page that it is aimed at, and dice for the rest. */
struct step {
	struct model *model;
	uint64_t *seed;
	unsigned int page;
	unsigned int bit;
	char *address;
	bool mapped;
	bool trimmed;
};

static const char *compare(const char *what, long expected, long actual)
{
	static __thread char text[128];

	if (expected == actual)
		return NULL;
	snprintf(text, sizeof(text), "%s gave %ld, not %ld", what, actual,
		 expected);
	return text;
}

static unsigned int mask(unsigned int first, unsigned int count)
{
	return ((1U << count) - 1) << first;
}

/* The pages that a write seal is about. */
static unsigned int sealable(const struct model *model)
{
	return model->mapped & ~model->trimmed &
	       ~mask(0, model->nr_header_pages);
}

static const char *create(struct model *model, uint64_t *seed)
{
	unsigned int nr_pages = 1 + seeded_below(seed, MODEL_PAGES);
	int fd = abi_open(), err;

	*model = (struct model){
		.base = model->base,
		.nr_pages = nr_pages,
		.nr_header_pages = seeded_below(seed, nr_pages / 2 + 1),
		.mapped = mask(0, nr_pages),
		.writable = mask(0, nr_pages),
	};
	err = CALL(fd, CREATE, create, .bytes = PAGES(nr_pages),
		   .header_bytes = PAGES(model->nr_header_pages));
	if (!err && !pool_map(fd, PAGES(nr_pages), model->base))
		err = -errno;
	close(fd);
	return compare("create", 0, err);
}

static const char *do_commit(const struct step *step)
{
	struct model *model = step->model;
	unsigned int all = mask(0, model->nr_pages);
	int expected = 0;

	if (!step->mapped)
		expected = -ENOENT;
	else if (model->inherited)
		expected = -EPERM;
	else if (model->committed)
		expected = -EBUSY;
	else if ((model->mapped & model->writable) != all)
		expected = -EFAULT;

	if (!expected) {
		model->committed = true;
		model->pinned = all;
	}
	return compare("commit", expected, pool_commit(step->address));
}

static int seal_result(const struct step *step, uint32_t seals,
		       unsigned int trim)
{
	const struct model *model = step->model;

	if (!step->mapped)
		return -ENOENT;
	if (!model->inherited && !model->committed)
		return -ENXIO;
	if (trim &
	    (mask(0, model->nr_header_pages) | ~mask(0, model->nr_pages)))
		return -EINVAL;
	if (trim & ~model->mapped)
		return -EFAULT;
	if ((model->seals & WRITE) && (trim & sealable(model)))
		return -EPERM;
	if ((seals & WRITE) && (mask(0, model->nr_pages) & ~model->mapped &
				~mask(0, model->nr_header_pages)))
		return -EFAULT;
	if ((seals & WRITE) && (sealable(model) & model->writable))
		return -EBUSY;
	return 0;
}

static const char *do_seal(const struct step *step)
{
	struct model *model = step->model;
	uint32_t seals = 1 + seeded_below(step->seed, 3);
	unsigned int first = seeded_below(step->seed, model->nr_pages);
	unsigned int count = seeded_below(step->seed, 3);
	unsigned int trim = mask(first, count);
	int expected = seal_result(step, seals, trim);

	if (!expected) {
		model->seals |= seals | ALLOC;
		model->trimmed |= trim;
		model->writable |= trim;
		model->pinned &= ~trim;
	}
	return compare("seal", expected,
		       pool_seal(step->address, seals, PAGES(first),
				 PAGES(count)));
}

static const char *do_info(const struct step *step)
{
	const struct model *model = step->model;
	struct markpool_info info = info_of(step->address);
	uint32_t state = model->committed ? MARKPOOL_STATE_COMMITTED : 0;
	size_t pinned = PAGES(__builtin_popcount(model->pinned));
	uint32_t seals = model->seals;

	if (!step->mapped)
		return compare("info", 0, info.size);
	if (model->inherited) {
		state = MARKPOOL_STATE_INHERITED;
		pinned = 0;
		if (!(seals & WRITE) || !sealable(model))
			seals = 0;
	}
	info.out_state &= ~MARKPOOL_STATE_PROCESS_SEALED;
	return compare("address", (long)model->base, info.out_pool_address)  ?:
		       compare("state", state, info.out_state)		     ?:
		       compare("pinned", pinned, info.out_pool_pinned_bytes) ?:
		       compare("seals", seals, info.out_pool_seals);
}

static const char *do_protect_contents(const struct step *step)
{
	struct model *model = step->model;
	unsigned int first = model->nr_header_pages;
	unsigned int count = model->nr_pages - first;

	if (mask(first, count) & ~model->mapped)
		return do_info(step);
	model->writable &= ~mask(first, count);
	return compare("mprotect", 0,
		       result(mprotect(model->base + PAGES(first), PAGES(count),
				       PROT_READ)));
}

static const char *do_allow_writes(const struct step *step)
{
	struct model *model = step->model;
	int expected = 0;

	if (!step->mapped)
		expected = -ENOMEM;
	else if ((model->seals & WRITE) && (sealable(model) & step->bit))
		expected = -EPERM;
	else
		model->writable |= step->bit;
	return compare("mprotect", expected,
		       result(mprotect(step->address, PAGES(1), READ_WRITE)));
}

static const char *do_unmap(const struct step *step)
{
	struct model *model = step->model;
	bool all = seeded_below(step->seed, 2);
	unsigned int first = all ? 0 : step->page;
	unsigned int count = all ? model->nr_pages : 1;

	model->mapped &= ~mask(first, count);
	return compare("munmap", 0,
		       munmap(model->base + PAGES(first), PAGES(count)));
}

static const char *do_move(const struct step *step)
{
	void *moved = mremap(step->address, PAGES(1), PAGES(1),
			     MREMAP_MAYMOVE | MREMAP_FIXED,
			     step->model->base + PAGES(MODEL_PAGES));

	return compare("mremap", step->mapped ? -EINVAL : -EFAULT,
		       moved == MAP_FAILED ? -errno : 0);
}

static const char *do_discard(const struct step *step)
{
	int expected = 0;

	if (!step->mapped)
		expected = -ENOMEM;
	else if (!step->trimmed && !step->model->inherited)
		expected = -EINVAL;
	else
		step->model->contents[step->page] = 0;
	return compare("madvise", expected,
		       result(madvise(step->address, PAGES(1), MADV_DONTNEED)));
}

static const char *do_read(const struct step *step)
{
	char byte = 0;
	int number = try_read(step->address, &byte);

	if (!step->mapped || step->trimmed)
		return compare("read", step->mapped ? SIGBUS : SIGSEGV, number);
	return compare("read", 0, number) ?:
		       compare("contents", step->model->contents[step->page],
			       byte);
}

static const char *do_write(const struct step *step)
{
	char byte = seeded_next(step->seed);
	int expected = 0;

	if (!step->mapped || !(step->model->writable & step->bit))
		expected = SIGSEGV;
	else if (step->trimmed)
		expected = SIGBUS;
	else
		step->model->contents[step->page] = byte;
	return compare("write", expected, try_write(step->address, byte));
}

const char *model_step(struct model *model, uint64_t *seed)
{
	/* Listed twice is twice as likely. */
	static const char *(*const operations[])(const struct step *) = {
		do_commit,
		do_commit,
		do_commit,
		do_seal,
		do_seal,
		do_seal,
		do_info,
		do_info,
		do_read,
		do_read,
		do_write,
		do_write,
		do_protect_contents,
		do_allow_writes,
		do_unmap,
		do_move,
		do_discard,
	};
	struct step step = { .model = model, .seed = seed };

	if (!model->mapped)
		return create(model, seed);
	step.page = seeded_below(seed, model->nr_pages);
	step.bit = 1U << step.page;
	step.address = model->base + PAGES(step.page);
	step.mapped = model->mapped & step.bit;
	step.trimmed = model->trimmed & step.bit;
	return operations[seeded_below(
		seed, sizeof(operations) / sizeof(*operations))](&step);
}
