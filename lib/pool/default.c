// SPDX-License-Identifier: MIT
/* The default pool: an alias for another, with a place for an observer. */
#include "pool/default.h"

#include <elf.h>
#include <errno.h>
#include <pthread.h>

#include <mark/default.h>
#include <mark/operations.h>

#include "core/error.h"
#include "core/settings.h"

/* Marks each copy of libmark in a process, stripped or not, for markctl. */
static const struct {
	Elf64_Nhdr header;
	char name[12];
} note __attribute__((used, section(".note.markpool"), aligned(4))) = {
	.header = { .n_namesz = sizeof("markpool"), .n_type = 1 },
	.name = "markpool",
};

static struct mark_pool *create_target(const struct mark_config *config)
{
	const struct mark_pool_kind *kind = config->heap_kind ?:
								mark_level_kind;
	char *bottom = config->heap_bottom, *top = config->heap_top;

	if (config->default_pool == MARK_DEFAULT_POOL)
		mark_quit("MARK_CONFIG: default_pool cannot be itself");
	if (config->default_pool)
		return config->default_pool;
	if (!bottom && !top)
		return kind->create(NULL, mark_setting_size(config->heap_size,
							    "MARK_HEAP"));
	if (!bottom || top <= bottom || config->heap_size)
		mark_quit(
			"MARK_CONFIG: give heap_bottom below heap_top, or heap_size");
	return kind->create(bottom, top - bottom);
}

static void bind_target(void)
{
	struct mark_pool *target = create_target(mark_configured());

	if (!target)
		mark_quit("no default pool: %s", mark_last_error());
	__atomic_store_n(&mark_default.target, target, __ATOMIC_RELEASE);
}

struct mark_pool *mark_default_target(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	if (mark_unlikely(
		    !__atomic_load_n(&mark_default.target, __ATOMIC_ACQUIRE)))
		pthread_once(&once, bind_target);
	return mark_default.target;
}

void mark_default_observe(const struct mark_observer *observer)
{
	mark_default.observer = observer;
}

static void *default_alloc(struct mark_pool *pool, size_t bytes, size_t align)
{
	const struct mark_observer *observer = mark_default.observer;
	struct mark_pool *target = mark_default_target();
	void *block;

	if (observer && !observer->admit(bytes))
		return NULL;
	block = target->ops->alloc(target, bytes, align);
	if (observer)
		observer->served(block, bytes);
	return block;
}

static void default_free(struct mark_pool *pool, void *block, size_t bytes)
{
	const struct mark_observer *observer = mark_default.observer;

	if (observer)
		observer->freeing(block);
	mark_pool_free(mark_default_target(), block, bytes);
}

/*
 * These two call the operations directly. Through the verbs, the storage hook
 * would hear of one failure twice.
 */
static int default_seal(struct mark_pool *pool, unsigned int seals)
{
	struct mark_pool *target = mark_default_target();

	if (!target->ops->seal)
		return mark_fail(EOPNOTSUPP, "the default pool has no seals");
	return target->ops->seal(target, seals);
}

static void default_stats(struct mark_pool *pool, struct mark_pool_stats *stats)
{
	struct mark_pool *target = mark_default_target();
	bool (*spares)(void) = mark_default.spares;

	if (target->ops->stats)
		target->ops->stats(target, stats);
	if (!spares || !spares())
		stats->seals |=
			__atomic_load_n(&mark_default.seals, __ATOMIC_RELAXED);
	if (mark_default.serves_malloc)
		stats->guarantees |= MARK_GUARANTEE_MALLOC;
}

static int default_check(struct mark_pool *pool)
{
	return mark_pool_check(mark_default_target());
}

static const struct mark_pool_ops default_ops = {
	.alloc = default_alloc,
	.free = default_free,
	.seal = default_seal,
	.stats = default_stats,
	.check = default_check,
};

struct mark_default mark_default = {
	.pool = { .ops = &default_ops, .name = "default" },
};

struct mark_pool *mark_default_pool(void)
{
	return &mark_default.pool;
}
