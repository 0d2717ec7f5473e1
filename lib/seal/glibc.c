// SPDX-License-Identifier: MIT
/*
 * What a fork of pinned memory needs of glibc, and no interface of it gives. All
 * of libmark's writes to glibc's private state are here.
 *
 * Standing in front of pthread_create() and pthread_join() would not do: it misses
 * the end of a detached thread, the threads that libc starts itself, and every
 * program that loads libmark after libc.
 */
#include "seal/glibc.h"

#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/single_threaded.h>
#include <time.h>

#include <mark/pool.h>

#include "core/segments.h"
#include "kernel/sys.h"

struct link {
	struct link *next;
	struct link *prev;
};

/* These members of _rtld_global have been in this order since glibc 2.34. */
struct stack_lists {
	struct link used;
	struct link user;
	struct link cache;
	size_t cache_bytes;
	uintptr_t in_flight;
	int lock;
};

/* How glibc describes a member to debuggers. */
struct member {
	uint32_t bits;
	uint32_t count;
	uint32_t offset;
};

/* A static program has them as variables. */
extern struct link static_cache __asm__("_dl_stack_cache")
	__attribute__((weak));
extern size_t static_cache_bytes __asm__("_dl_stack_cache_actsize")
	__attribute__((weak));
extern uintptr_t static_in_flight __asm__("_dl_in_flight_stack")
	__attribute__((weak));
extern int static_lock __asm__("_dl_stack_cache_lock") __attribute__((weak));

static struct link *cache = &static_cache;
static size_t *cache_bytes = &static_cache_bytes;
static uintptr_t *in_flight = &static_in_flight;
static int *lock = &static_lock;

/*
 * Tells other copies of libmark that this one has the lock. To glibc's child it
 * means that a null stack was being added, which needs no repair in sound lists.
 */
#define HELD_FOR_FORK 1

/*
 * The table of fork handlers. An entry is three functions and an object's handle.
 * Newer releases add a serial number, and rely on those being in order.
 */
#define TABLE_ROOM 48
#define ENTRY_WORDS 4
#define SERIAL_MAX 65536

/* A static program's own data comes before libc's, and may be huge. */
#define STATIC_REACH (128 << 10)

struct table {
	size_t used;
	size_t room;
	const uintptr_t *array;
	uintptr_t words[];
};

/**
 * struct search - A search for that table
 * @in_libc: An address in libc, whose data has it.
 * @from: Where to start, if not at the start of that data.
 * @table: The result, or NULL.
 * @prepare: A function that it holds.
 * @at: That function's index in its words.
 */
struct search {
	uintptr_t in_libc;
	uintptr_t from;
	struct table *table;
	uintptr_t prepare;
	size_t at;
};

static bool try_table(struct search *search, struct table *table)
{
	if (table->array != table->words || table->room != TABLE_ROOM ||
	    table->used > TABLE_ROOM)
		return false;
	for (size_t at = 0; at < table->used * (ENTRY_WORDS + 1); at++) {
		if (table->words[at] == search->prepare) {
			search->table = table;
			search->at = at;
			return true;
		}
	}
	return false;
}

static int search_object(struct dl_phdr_info *object, size_t size, void *arg)
{
	const size_t least = sizeof(struct table) +
			     TABLE_ROOM * (ENTRY_WORDS + 1) * sizeof(uintptr_t);
	struct search *search = arg;

	if (!mark_segment_at(object, search->in_libc, 1))
		return 0;
	mark_for_each_segment(segment, object, PT_LOAD) {
		uintptr_t start = mark_segment_start(object, segment);
		uintptr_t at = start + segment->p_filesz;

		at = mark_align_up(at > search->from ? at : search->from,
				   sizeof(uintptr_t));
		for (; at + least <= start + segment->p_memsz;
		     at += sizeof(uintptr_t))
			if (try_table(search, (struct table *)at))
				break;
	}
	return 1;
}

/* Entries have had serial numbers since glibc 2.36, and in some older builds. */
static bool has_stride(const struct table *table, size_t stride)
{
	uintptr_t last = 0;

	if (stride == ENTRY_WORDS)
		return strverscmp(gnu_get_libc_version(), "2.36") < 0;
	for (size_t i = 0; i < table->used; i++) {
		uintptr_t serial = table->words[i * stride + ENTRY_WORDS];

		if (serial <= last || serial >= SERIAL_MAX)
			return false;
		last = serial;
	}
	return true;
}

static bool move_to_front(struct table *table, size_t at)
{
	uintptr_t ours[ENTRY_WORDS], *words = table->words;
	uintptr_t after = words[at + ENTRY_WORDS];
	size_t stride = ENTRY_WORDS + (after && after < SERIAL_MAX);

	if (at % stride || at / stride >= table->used ||
	    !has_stride(table, stride))
		return false;
	memcpy(ours, words + at, sizeof(ours));
	for (; at; at -= stride)
		memcpy(words + at, words + at - stride, sizeof(ours));
	memcpy(words, ours, sizeof(ours));
	return true;
}

/* glibc tells debuggers nothing of the members from the cache on. */
static bool looks_right(const struct stack_lists *lists)
{
	const struct link *head = &lists->cache;

	if (!head->next || !head->prev || (unsigned int)lists->lock > 2)
		return false;
	return !__libc_single_threaded ||
	       ((head->next == head) == !lists->cache_bytes &&
		(head->prev == head) == !lists->cache_bytes &&
		!lists->in_flight && !lists->lock);
}

/* Returns an address in libc, or NULL. */
static const void *find_stack_lists(void)
{
	char *globals = dlsym(RTLD_DEFAULT, "_rtld_global");
	const struct member *used =
		dlsym(RTLD_DEFAULT, "_thread_db_rtld_global__dl_stack_used");
	const struct member *user =
		dlsym(RTLD_DEFAULT, "_thread_db_rtld_global__dl_stack_user");
	struct stack_lists *lists;

	if (!globals || !used || !user ||
	    user->offset != used->offset + sizeof(struct link))
		return NULL;
	lists = (struct stack_lists *)(globals + used->offset);
	if (!looks_right(lists))
		return NULL;
	in_flight = &lists->in_flight;
	cache = &lists->cache;
	cache_bytes = &lists->cache_bytes;
	lock = &lists->lock;
	return used;
}

bool mark_glibc_lead_fork(void (*prepare)(void))
{
	struct search search = { .prepare = (uintptr_t)prepare };

	if (&static_lock && &static_cache && &static_cache_bytes &&
	    &static_in_flight) {
		search.in_libc = (uintptr_t)&static_lock;
		search.from = search.in_libc - STATIC_REACH;
	} else {
		search.in_libc = (uintptr_t)find_stack_lists();
	}
	dl_iterate_phdr(search_object, &search);
	return search.table && move_to_front(search.table, search.at);
}

/* The word is 0 if the lock is free, 1 if it is held, and 2 if a thread may wait. */
static bool take_lock(void)
{
	const struct timespec patience = { .tv_sec = 1 };
	int free = 0;

	if (__atomic_compare_exchange_n(lock, &free, 1, false, __ATOMIC_ACQUIRE,
					__ATOMIC_RELAXED))
		return true;
	while (__atomic_exchange_n(lock, 2, __ATOMIC_ACQUIRE))
		if (mark_sys(futex, lock, FUTEX_WAIT_PRIVATE, 2, &patience) ==
		    -ETIMEDOUT)
			return false;
	return true;
}

bool mark_glibc_lock_stacks(void)
{
	if (__atomic_load_n(in_flight, __ATOMIC_RELAXED) == HELD_FOR_FORK ||
	    !take_lock())
		return false;
	__atomic_store_n(in_flight, HELD_FOR_FORK, __ATOMIC_RELAXED);
	return true;
}

void mark_glibc_unlock_stacks(void)
{
	__atomic_store_n(in_flight, 0, __ATOMIC_RELAXED);
	if (__atomic_exchange_n(lock, 0, __ATOMIC_RELEASE) > 1)
		mark_sys(futex, lock, FUTEX_WAKE_PRIVATE, 1);
}

/*
 * glibc has just put the other threads' stacks in its cache. To reuse one, it would
 * free what that thread's descriptor points to, and the descriptor was copied at
 * another moment than the heap. They stay a ring of their own, with no head, as a
 * join takes a stack off whatever list it is on.
 */
void mark_glibc_forget_stacks(void)
{
	cache->next->prev = cache->prev;
	cache->prev->next = cache->next;
	*cache = (struct link){ cache, cache };
	*cache_bytes = 0;
	*lock = 0;
}
