// SPDX-License-Identifier: MIT
/*
 * The memory under a thread's secondary stack and its alloca pool. A task is
 * given both. Another thread reserves each on first use and opens it as the
 * peak rises, so that a seal pins what is needed and not the whole.
 */
#include "task/scratch.h"

#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "core/code.h"
#include "core/error.h"
#include "core/settings.h"
#include "core/stack.h"
#include "kernel/memory_limit.h"

#define FIRST_BYTES (64 << 10)

MARK_TLS struct mark_scratch mark_ss;
MARK_TLS struct mark_scratch mark_alloca_pool;

static pthread_key_t exit_key;
static bool have_key;

static const char *name_of(const struct mark_scratch *scratch)
{
	return scratch == &mark_ss ? "the secondary stack" : "the alloca pool";
}

static size_t ss_setting(void)
{
	return mark_setting_size(mark_configured()->secondary_stack_size,
				 "MARK_SECONDARY_STACK");
}

size_t mark_ss_default_size(size_t stack_size)
{
	return ss_setting() ?: stack_size / 10;
}

size_t mark_scratch_size(const struct mark_scratch *scratch)
{
	size_t size = scratch->size;

	if (size)
		return size;
	size = mark_usual_stack_size();
	if (scratch == &mark_ss)
		size = mark_ss_default_size(size);
	return mark_scratch_round(MIN(size, PTRDIFF_MAX));
}

static void release(struct mark_scratch *scratch)
{
	if (scratch->owned)
		munmap(scratch->base, scratch->size);
	*scratch = (struct mark_scratch){ 0 };
}

static void release_both(void *unused)
{
	release(&mark_ss);
	release(&mark_alloca_pool);
	mark_state = (struct mark_state){ 0 };
}

static void create_key(void)
{
	have_key = !pthread_key_create(&exit_key, release_both);
}

static int reserve(struct mark_scratch *scratch, size_t size)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	char *base =
		mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (base == MAP_FAILED)
		return mark_fail(ENOMEM, "cannot map %zu bytes for %s: %m",
				 size, name_of(scratch));
	release(scratch);
	*scratch = (struct mark_scratch){ .base = base,
					  .size = size,
					  .owned = true };
	pthread_once(&once, create_key);
	if (have_key)
		pthread_setspecific(exit_key, scratch);
	return 0;
}

/* Makes room for @bytes after @used. At least doubles, so that it is rare. */
static MARK_COLD int grow(struct mark_scratch *scratch, size_t used,
			  size_t bytes)
{
	size_t wanted;

	if (!scratch->base && reserve(scratch, mark_scratch_size(scratch)))
		return -ENOMEM;
	if (bytes > scratch->size - used)
		return -ENOMEM;
	if (scratch->usable && used + bytes <= scratch->usable)
		return 0;
	wanted = MAX(used + bytes, MAX(2 * scratch->usable, FIRST_BYTES));
	wanted = MIN(mark_whole_pages(wanted), scratch->size);
	if (mprotect(scratch->base, wanted, PROT_READ | PROT_WRITE))
		return mark_fail(ENOMEM, "cannot extend %s to %zu bytes: %m",
				 name_of(scratch), wanted);
	scratch->usable = wanted;
	return 0;
}

MARK_ABANDONABLE void *mark_scratch_extend(struct mark_scratch *scratch,
					   size_t *used, size_t bytes)
{
	size_t start = *used, end;

	if ((!scratch->usable || bytes > scratch->usable - start) &&
	    grow(scratch, start, bytes))
		return NULL;
	end = start + mark_scratch_round(bytes);
	mark_assert(start <= scratch->peak);
	mark_assert(end <= scratch->usable && scratch->usable <= scratch->size);
	/* Another thread may be reading a task's peak. */
	if (end > scratch->peak)
		__atomic_store_n(&scratch->peak, end, __ATOMIC_RELAXED);
	mark_barrier();
	*used = end;
	return scratch->base + start;
}

void mark_scratch_refuse(const struct mark_scratch *scratch, size_t used,
			 size_t bytes, const char *hint, const char *file,
			 int line)
{
	size_t size = mark_scratch_size(scratch);

	if (used <= size && bytes <= size - used)
		mark_raise_at(&mark_storage_error, file, line, "%s",
			      mark_last_error());
	mark_raise_at(&mark_storage_error, file, line,
		      "%s is full: %zu bytes asked for, %zu of %zu in use%s",
		      name_of(scratch), bytes, used, size, hint);
}

static int make_resident(struct mark_scratch *scratch, size_t bytes)
{
	if (mark_memory_check(0, "make a stack resident", bytes) ||
	    grow(scratch, 0, bytes))
		return -ENOMEM;
	madvise(scratch->base, scratch->usable, MADV_POPULATE_WRITE);
	return 0;
}

static int init(struct mark_scratch *scratch, char *buffer, size_t size)
{
	size_t skip = -(uintptr_t)buffer % MARK_SCRATCH_ALIGN;

	if (scratch->peak)
		return mark_fail(EBUSY, "this thread has used %s already",
				 name_of(scratch));
	if (size < skip + MARK_SCRATCH_ALIGN || size > PTRDIFF_MAX)
		return mark_fail(EINVAL, "%zu bytes cannot be the size of %s",
				 size, name_of(scratch));
	if (buffer) {
		release(scratch);
		scratch->base = buffer + skip;
		scratch->size = (size - skip) & -(size_t)MARK_SCRATCH_ALIGN;
		scratch->usable = scratch->size;
		return 0;
	}
	if (reserve(scratch, mark_scratch_round(size)))
		return -ENOMEM;
	if (!make_resident(scratch, scratch->size))
		return 0;
	release(scratch);
	return -ENOMEM;
}

int mark_ss_init(void *buffer, size_t size)
{
	return init(&mark_ss, buffer, size);
}

int mark_alloca_init(void *buffer, size_t size)
{
	return init(&mark_alloca_pool, buffer, size);
}

void mark_scratch_prepare(void)
{
	/* If the user chose the size, all of it is meant to be used. */
	if (!mark_ss.base || mark_ss.owned)
		make_resident(&mark_ss,
			      ss_setting() ? mark_scratch_size(&mark_ss) : 0);
	if (!mark_alloca_pool.base || mark_alloca_pool.owned)
		make_resident(&mark_alloca_pool, 0);
}
