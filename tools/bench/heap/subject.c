// SPDX-License-Identifier: MIT
/* The allocator under test, behind calls that cost it nothing. */
#include "subject.h"

#include <dlfcn.h>
#include <err.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

static struct subject load_peer(const char *path)
{
	void *library = dlopen(path, RTLD_NOW);
	struct subject peer = { .interface = BY_PEER };

	if (!library)
		errx(1, "%s", dlerror());
	peer.create = dlsym(library, "tlsf_create_with_pool") ?:
			      dlsym(library, "o1heapInit");
	peer.alloc = dlsym(library, "tlsf_malloc") ?:
			     dlsym(library, "o1heapAllocate");
	peer.free = dlsym(library, "tlsf_free") ?: dlsym(library, "o1heapFree");
	peer.realloc = dlsym(library, "tlsf_realloc") ?:
			       dlsym(library, "o1heapReallocate");
	return peer;
}

static void *do_nothing(void *unused)
{
	return unused;
}

/* A shared slim heap takes no lock until the process has had a second thread. */
static void become_threaded(void)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, do_nothing, NULL))
		errx(1, "cannot start a thread");
	pthread_join(thread, NULL);
}

struct subject subject_named(const char *name)
{
	struct subject heap = { .interface = BY_HEAP };

	if (strchr(name, '/'))
		return load_peer(name);
	if (!strcmp(name, "malloc"))
		return (struct subject){ .interface = BY_MALLOC };
	heap.flags = (strstr(name, "fat") ? MARK_HEAP_FAT : 0) |
		     (strstr(name, "shared") ? 0 : MARK_POOL_LOCAL);
	if (!(heap.flags & MARK_POOL_LOCAL))
		become_threaded();
	return heap;
}

bool subject_start(struct subject *subject, void *buffer, size_t size)
{
	if (subject->interface == BY_MALLOC)
		return true;
	subject->pool =
		subject->interface == BY_PEER ?
			subject->create(buffer, size) :
			mark_heap_create_in(buffer, size, subject->flags);
	return subject->pool;
}

void subject_start_resident(struct subject *subject, size_t size)
{
	void *buffer;

	if (subject->interface == BY_MALLOC)
		return;
	/* As a pool of ours is made without the module, for the peers too. */
	buffer = map_memory(size);
	madvise(buffer, size, MADV_HUGEPAGE);
	if (madvise(buffer, size, MADV_POPULATE_WRITE) ||
	    !subject_start(subject, buffer, size))
		errx(1, "cannot make a pool of %zu bytes", size);
}

void *subject_move(const struct subject *subject, uint32_t *block, size_t bytes)
{
	void *copy = subject->alloc(subject->pool, bytes);

	if (copy) {
		memcpy(copy, block, bytes < *block ? bytes : *block);
		subject->free(subject->pool, block);
	}
	return copy;
}

MARK_INLINE bool replay(enum interface by, struct subject subject,
			const struct call *call, size_t count, uint32_t **slots)
{
	for (const struct call *end = call + count; call < end; call++)
		if (!subject_call(by, &subject, *call, slots))
			return false;
	return true;
}

bool subject_replay(const struct subject *subject, const struct plan *plan,
		    size_t count, uint32_t **slots)
{
	return SPECIALISE(subject, replay, *subject, plan->calls, count, slots);
}
