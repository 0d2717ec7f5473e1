/* SPDX-License-Identifier: MIT */
/* Settings that are compiled into the program. */
#ifndef MARK_CONFIG_H
#define MARK_CONFIG_H

#include <mark/exception.h>
#include <mark/pool.h>

MARK_BEGIN_DECLS

/**
 * enum mark_late - What an allocation after mark_seal() does
 * @MARK_LATE_FAIL: Raises Storage_Error; malloc() returns NULL. The default.
 * @MARK_LATE_REPORT: Is served from the pool, and recorded.
 * @MARK_LATE_ABORT: Ends the program.
 * @MARK_LATE_REUSE: Is served from the pool, whose size is frozen.
 */
enum mark_late {
	MARK_LATE_FAIL = 1,
	MARK_LATE_REPORT,
	MARK_LATE_ABORT,
	MARK_LATE_REUSE,
};

/**
 * struct mark_pool_kind - A kind of default pool
 * @create: Makes one of @size bytes: at @bottom unless that is NULL, and
 *	growing if @size is 0.
 */
struct mark_pool_kind {
	struct mark_pool *(*create)(void *bottom, size_t size);
};

extern const struct mark_pool_kind mark_kind_alloc_only;
extern const struct mark_pool_kind mark_kind_slim MARK_NEEDS_SM2;
extern const struct mark_pool_kind mark_kind_fat MARK_NEEDS_SM4;

#define MARK_KIND_ALLOC_ONLY (&mark_kind_alloc_only)
#define MARK_KIND_SLIM (&mark_kind_slim)
#define MARK_KIND_FAT (&mark_kind_fat)

extern struct mark_default mark_default;
extern struct mark_pool mark_refusing_pool MARK_NEEDS_SM3;

/* These are constants, so that MARK_CONFIG() can bind one alias to another. */
#define MARK_DEFAULT_POOL ((struct mark_pool *)&mark_default)
#define MARK_REFUSING_POOL (&mark_refusing_pool)

/**
 * struct mark_config - The fields of MARK_CONFIG(); zero leaves one unset
 * @heap_kind: MARK_KIND_ALLOC_ONLY, MARK_KIND_SLIM or MARK_KIND_FAT.
 * @heap_size: The size of the default pool. Comes before ``MARK_HEAP``.
 * @heap_bottom: The start of a buffer that holds the default pool.
 * @heap_top: The end of that buffer.
 * @default_pool: A pool of the program's own, or MARK_REFUSING_POOL, to be
 *	the default pool.
 * @external_pool: What mark_external_pool() stands for: one of those, or
 *	MARK_DEFAULT_POOL.
 * @null_pool: Likewise for mark_null_pool().
 * @stack_size: The main thread's stack limit. Comes before ``MARK_STACK``.
 * @task_stack_size: A task's stack. Comes before ``MARK_TASK_STACK``.
 * @secondary_stack_size: Comes before ``MARK_SECONDARY_STACK``.
 * @late: The late policy. Comes before ``MARK_LATE``.
 * @no_pin: Globs for the mappings that mark_seal() leaves out, with colons or
 *	newlines between. Comes before ``MARK_NO_PIN``.
 */
struct mark_config {
	const struct mark_pool_kind *heap_kind;
	size_t heap_size;
	void *heap_bottom;
	void *heap_top;
	struct mark_pool *default_pool;
	struct mark_pool *external_pool;
	struct mark_pool *null_pool;
	size_t stack_size;
	size_t task_stack_size;
	size_t secondary_stack_size;
	enum mark_late late;
	const char *no_pin;
};

extern const struct mark_config mark_config
	__attribute__((visibility("default")));

/**
 * MARK_CONFIG() - Configure libmark: once in a program, at file scope
 * @...: Designated initialisers for &struct mark_config.
 */
#define MARK_CONFIG(...)                                                 \
	static __attribute__((constructor)) void mark_config_stack(void) \
	{                                                                \
		if (mark_config.stack_size)                              \
			mark_watch_stack();                              \
	}                                                                \
	MARK_DESIGNATED(                                                 \
		const struct mark_config mark_config = { __VA_ARGS__ };) \
	struct mark_config

MARK_END_DECLS

#endif /* MARK_CONFIG_H */
