/* SPDX-License-Identifier: MIT */
/* The secondary stack: results whose size the caller cannot know. */
#ifndef MARK_SECONDARY_H
#define MARK_SECONDARY_H

#include <mark/exception.h>
#include <mark/scratch.h>
#include <stdarg.h>

MARK_BEGIN_DECLS

/*
 * Takes @bytes past the peak. If they do not fit, it raises at @file and @line, or
 * returns NULL if @file is NULL.
 */
void *mark_ss_extend(size_t bytes, const char *file, int line);

MARK_UNTRACED void *mark_ss_alloc_at(size_t bytes, const char *file, int line)
{
	size_t used = mark_state.ss_used;

	if (!mark_scratch_fits(mark_ss.peak, used, bytes))
		return mark_ss_extend(bytes, file, line);
	mark_state.ss_used = used + mark_scratch_round(bytes);
	return mark_ss.base + used;
}

/**
 * mark_ss_alloc() - Take a block from this thread's secondary stack
 * @bytes: Its size.
 *
 * The block outlives the function that took it. It lasts until a scope, a
 * release or a catch returns to a level from before it.
 *
 * Return: The block, aligned to 16 bytes. Raises mark_storage_error, having
 * changed nothing, if it does not fit.
 */
#define mark_ss_alloc(bytes) mark_ss_alloc_at(bytes, __FILE__, __LINE__)

/**
 * mark_ss_try_alloc() - mark_ss_alloc() without the exception
 * @bytes: The size of the block.
 *
 * Return: The block, or NULL with errno set to ENOMEM.
 */
MARK_UNTRACED void *mark_ss_try_alloc(size_t bytes)
{
	return mark_ss_alloc_at(bytes, NULL, 0);
}

MARK_PRINTF(3, 0)
char *mark_ss_vprintf_at(const char *file, int line, const char *fmt,
			 va_list args);
MARK_PRINTF(3, 4)
char *mark_ss_printf_at(const char *file, int line, const char *fmt, ...);

/**
 * mark_ss_printf() - Format a string on the secondary stack
 * @...: A format and its arguments, as for printf().
 *
 * Return: The string. Raises mark_storage_error if it does not fit, and
 * mark_constraint_error if printf() would fail.
 */
#define mark_ss_printf(...) mark_ss_printf_at(__FILE__, __LINE__, __VA_ARGS__)

/**
 * mark_ss_vprintf() - mark_ss_printf() with a va_list
 * @fmt: The format.
 * @args: Its arguments.
 */
#define mark_ss_vprintf(fmt, args) \
	mark_ss_vprintf_at(__FILE__, __LINE__, fmt, args)

/**
 * struct mark_ss_level - A level of one thread's secondary stack
 * @used: The bytes in use below it.
 */
struct mark_ss_level {
	size_t used;
};

/**
 * mark_ss_mark() - Note the level of the secondary stack
 *
 * Return: The level, for mark_ss_release().
 */
MARK_UNTRACED struct mark_ss_level mark_ss_mark(void)
{
	struct mark_ss_level level = { mark_state.ss_used };

	return level;
}

MARK_UNTRACED void mark_ss_release_at(struct mark_ss_level level,
				      const char *file, int line)
{
	if (mark_unlikely(level.used > mark_state.ss_used))
		mark_raise_at(&mark_program_error, file, line,
			      "secondary stack released out of order");
	mark_state.ss_used = level.used;
}

/**
 * mark_ss_release() - Release every block taken since a mark
 * @level: From mark_ss_mark(), on this thread.
 *
 * Raises mark_program_error, having changed nothing, if the stack is already
 * below @level.
 */
#define mark_ss_release(level) mark_ss_release_at(level, __FILE__, __LINE__)

MARK_UNTRACED void mark_ss_leave(const struct mark_ss_level *level)
{
	mark_state.ss_used = level->used;
}

/**
 * define MARK_SS_SCOPE - Release, when the block ends, what is taken after this
 */
#define MARK_SS_SCOPE                                                      \
	const struct mark_ss_level MARK_PASTE(mark_ss_scope_, __COUNTER__) \
		__attribute__((cleanup(mark_ss_leave), unused)) =          \
			mark_ss_mark()

/**
 * mark_ss_init() - Give this thread its secondary stack, before first use
 * @buffer: Memory that lasts as long as the thread, or NULL to map some.
 * @size: Its bytes.
 *
 * Mapped memory is resident at once, and is unmapped when the thread ends.
 *
 * Return: 0; -EBUSY if the stack has been used; -EINVAL if @size holds no
 * block; -ENOMEM.
 */
int mark_ss_init(void *buffer, size_t size);

/**
 * mark_ss_peak() - The most of this thread's secondary stack that was in use
 *
 * Return: Bytes.
 */
MARK_UNTRACED size_t mark_ss_peak(void)
{
	return mark_ss.peak;
}

MARK_END_DECLS

#endif /* MARK_SECONDARY_H */
