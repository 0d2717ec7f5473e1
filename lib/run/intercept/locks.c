// SPDX-License-Identifier: MIT
/*
 * The handlers that calls.def names: they know each kind of lock.
 *
 * A std::mutex is made and destroyed with no call that we could see, and its
 * address is soon another's. So a lock that we follow gets a stamp, in a word
 * that glibc leaves at zero and never reads. One with no stamp is new.
 */
#include "run/intercept/wrappers.h"

#include <errno.h>

#include "run/sharing.h"

/* Bits of glibc's __kind. Only a robust mutex uses its __list. */
#define MUTEX_ROBUST 16
#define MUTEX_INHERITS 32
#define MUTEX_HAS_CEILING 64
#define MUTEX_SHARED 128 /* every robust mutex has it too */

#define NR_SEMAPHORES 8

extern __attribute__((
	visibility("hidden"))) struct call calls_pthread_mutex_lock;

/*
 * A semaphore is a lock only to a thread that posts it after its own wait. These
 * are the last that this thread has waited for, the newest first.
 */
static MARK_TLS struct taking semaphores[NR_SEMAPHORES];

/* Returns where @key is among them, or else the last place. */
static struct taking *find_semaphore(uintptr_t key)
{
	struct taking *at = semaphores;

	while (at->key != key && at < semaphores + NR_SEMAPHORES - 1)
		at++;
	return at;
}

static void remember_semaphore(const struct taking *taking)
{
	struct taking *at = find_semaphore(taking->key);

	if (at->key != taking->key)
		at = find_semaphore(0);
	for (; at > semaphores; at--)
		at[0] = at[-1];
	*at = *taking;
}

static uintptr_t *stamp_of(pthread_mutex_t *mutex)
{
	return (uintptr_t *)&mutex->__data.__list.__next;
}

static bool is_safe(pthread_mutex_t *mutex)
{
	return MARKPOOL_PEEK(mutex->__data.__kind) &
	       (MUTEX_INHERITS | MUTEX_HAS_CEILING);
}

/* We see one process's takers alone, so note a lock that others can take. */
static void note_shared(const struct taking *taking, bool shared)
{
	if (shared && taking->roles & ROLE_WAITS)
		sensor.process->locks_shared = true;
}

static struct event_place take_mutex(pthread_mutex_t *mutex,
				     struct taking *taking)
{
	int kind = MARKPOOL_PEEK(mutex->__data.__kind);

	if (is_safe(mutex))
		return EVENT_NOWHERE;
	taking->key = (uintptr_t)mutex;
	note_shared(taking, kind & MUTEX_SHARED);
	return sharing_take(taking,
			    kind & MUTEX_ROBUST ? NULL : stamp_of(mutex));
}

/*
 * Readers do not hold each other up, so this is followed as two locks. Writers
 * wait for anyone at the first, and readers for writers at the second.
 */
static struct event_place take_rwlock(pthread_rwlock_t *lock, bool writes,
				      struct taking *taking)
{
	unsigned long *stamp = &lock->__data.__pad2;
	struct taking second = *taking;
	struct event_place places[2];

	taking->key = (uintptr_t)lock;
	second.key = taking->key + 1;
	note_shared(taking, lock->__data.__shared);
	if (!MARKPOOL_PEEK(*stamp)) {
		sharing_forget(taking->key);
		sharing_forget(second.key);
		__atomic_store_n(stamp, 1, __ATOMIC_RELAXED);
	}
	taking->roles &= writes ? ~0U : ROLE_HOLDS;
	second.roles &= writes ? ROLE_HOLDS : ROLE_WAITS;
	places[0] = sharing_take(taking, NULL);
	places[1] = sharing_take(&second, NULL);
	return places[!writes];
}

static struct event_place follow(void *a, void *b, const struct call *call,
				 const void *from)
{
	struct taking taking = { .key = (uintptr_t)a,
				 .name = call->name,
				 .from = from };

	if (!sharing_begin(&taking))
		return EVENT_NOWHERE;
	/* A trylock never waits, and in a scope the call is a finding already. */
	if (call->kind == CALL_HARMLESS || sensor_in_scope())
		taking.roles &= ROLE_HOLDS;
	switch (call->how) {
	case TAKE_MUTEX:
		return take_mutex(a, &taking);
	case TAKE_AGAIN:
		take_mutex(b, &taking);
		return EVENT_NOWHERE;
	case TAKE_READ:
	case TAKE_WRITE:
		return take_rwlock(a, call->how == TAKE_WRITE, &taking);
	case TAKE_SEMAPHORE:
		sharing_locate(&taking);
		remember_semaphore(&taking);
		return EVENT_NOWHERE;
	default:
		return sharing_take(&taking, NULL);
	}
}

static long pass(void *a, void *b, void *c, void *d, const struct call *call)
{
	void (*any)(void) = (void (*)(void))call->next;

	return ((long (*)(void *, void *, void *, void *))any)(a, b, c, d);
}

static __attribute__((noinline)) long take(void *a, void *b, void *c, void *d,
					   const struct call *call,
					   const void *from)
{
	const long words[CALL_WORDS] = { (long)a, (long)b, (long)c, (long)d };
	int saved = errno;
	struct event_place place = follow(a, b, call, from);

	if (sensor_in_scope())
		place = calls_record_row(call, from);
	errno = saved;
	return calls_timed(call, words, place, from);
}

long locks_take(void *a, void *b, void *c, void *d, const struct call *call)
{
	if (!sensor_in_scope() && !sharing_is_on() && !call->wait)
		return pass(a, b, c, d, call);
	return take(a, b, c, d, call, CALLER);
}

static inline bool is_quiet(pthread_mutex_t *mutex)
{
	return mark_likely(!self.alert) &&
	       (sharing_is_quiet((uintptr_t)mutex,
				 MARKPOOL_PEEK(*stamp_of(mutex))) ||
		is_safe(mutex) || !sharing_is_on());
}

long locks_mutex(void *a, void *b, void *c, void *d, const struct call *call)
{
	if (is_quiet(a))
		return pass(a, b, c, d, call);
	return take(a, b, c, d, call, CALLER);
}

/* The commonest call of all does without a stub. */
EXPORTED int pthread_mutex_lock(pthread_mutex_t *mutex)
{
	const struct call *call = &calls_pthread_mutex_lock;

	if (mark_unlikely(!is_quiet(mutex)))
		return (int)take(mutex, NULL, NULL, NULL, call, CALLER);
	return ((typeof(pthread_mutex_lock) *)(void (*)(void))call->next)(
		mutex);
}

/* A semaphore's third int is its futex flag, which is 0 if it is private. */
static bool is_shared(const uint32_t *semaphore)
{
	return semaphore[2];
}

/* The upper half of a semaphore's first word counts those who wait for it. */
static bool has_waiters(const uint64_t *word)
{
	return MARKPOOL_PEEK(*word) >> 32;
}

long locks_post(void *a, void *b, void *c, void *d, const struct call *call)
{
	struct taking *awaited = find_semaphore((uintptr_t)a);
	int saved = errno;

	if (awaited->key == (uintptr_t)a) {
		struct taking taking = *awaited;

		awaited->key = 0;
		note_shared(&taking, is_shared(a));
		sharing_take(&taking, NULL);
	}
	if (sensor_in_scope() && has_waiters(a))
		calls_record_row(call, CALLER);
	errno = saved;
	return pass(a, b, c, d, call);
}

long locks_init(void *a, void *b, void *c, void *d, const struct call *call)
{
	if (sharing_is_on())
		sharing_forget((uintptr_t)a);
	return pass(a, b, c, d, call);
}
