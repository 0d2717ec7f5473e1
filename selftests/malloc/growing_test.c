// SPDX-License-Identifier: GPL-2.0-only
/*
 * Where the pool grows, malloc is an ordinary one for ordinary programs.
 *
 * Runs on: host 6.12
 */
#include "common.h"

#include <limits.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "sandbox.h"

#define BURST (192 * MiB)

/* The next block that is touched may bring one in: 32 MiB with pages of 16 KiB. */
#define HUGE_PAGE ((size_t)getpagesize() * getpagesize() / 8)

static void *blocks[BURST / 256];

static size_t resident_bytes(void)
{
	FILE *file = fopen("/proc/self/statm", "r");
	char line[128];

	if (!file || !fgets(line, sizeof(line), file))
		abort();
	fclose(file);
	return strtoul(strchr(line, ' '), NULL, 10) * getpagesize();
}

/* Uses BURST bytes in blocks of about @bytes, and frees them in random order. */
static void burst(size_t bytes)
{
	size_t count = BURST / bytes;
	uint64_t seed = 1;

	for (size_t i = 0; i < count; i++) {
		size_t size = bytes / 2 + seeded_below(&seed, bytes);

		blocks[i] = memset(malloc(size), 1, size);
	}
	while (count) {
		void **slot = &blocks[seeded_below(&seed, count)];

		free(*slot);
		*slot = blocks[--count];
	}
}

TEST(burst_of_large_blocks_is_given_back)
{
	burst(MiB);
	ASSERT_LT(resident_bytes(), 32 * MiB + HUGE_PAGE);
	ASSERT_EQ(0, mark_pool_check(mark_default_pool()));
}

TEST(burst_of_small_blocks_is_given_back)
{
	burst(256);
	ASSERT_LT(resident_bytes(), 48 * MiB + HUGE_PAGE);
	ASSERT_EQ(0, mark_pool_check(mark_default_pool()));
}

/* As a library does that locks a secret, and frees it without unlocking it. */
TEST(locked_page_keeps_no_burst_below_it)
{
	size_t count = 0;

	while (count < BURST / MiB)
		blocks[count++] = memset(malloc(MiB), 1, MiB);
	ASSERT_EQ(0, mlock(blocks[count - 1], 1));
	while (count)
		free(blocks[--count]);
	ASSERT_LT(resident_bytes(), 48 * MiB + HUGE_PAGE);
}

static void keeps_its_pages(struct __test_metadata *_metadata)
{
	burst(MiB);
	free(memset(malloc(64 * MiB), 1, 64 * MiB));
	ASSERT_GT(resident_bytes(), BURST * 3 / 4);
	ASSERT_EQ(1, malloc_trim(0));
	ASSERT_LT(resident_bytes(), 32 * MiB + HUGE_PAGE);
}

TEST(process_that_asks_for_a_real_time_policy_keeps_its_pages)
{
	pthread_attr_t attr;

	pthread_attr_init(&attr);
	ASSERT_EQ(0, pthread_attr_setschedpolicy(&attr, SCHED_FIFO));
	keeps_its_pages(_metadata);
}

TEST(process_that_prepares_for_rtkit_keeps_its_pages)
{
	ASSERT_EQ(0,
		  setrlimit(RLIMIT_RTTIME, &(struct rlimit){ 200000, 200000 }));
	keeps_its_pages(_metadata);
}

TEST(process_that_calls_sched_setattr_keeps_its_pages)
{
	/* Its size, policy and priority, by the kernel's first layout. */
	uint32_t attr[12] = { [0] = sizeof(attr), [1] = SCHED_RR, [5] = 1 };

	ASSERT_EQ(-1, syscall(SYS_sched_setattr, 0, 1L, 0));
	ASSERT_EQ(EFAULT, errno);
	if (syscall(SYS_sched_setattr, 0, attr, 0))
		SKIP(return, "a real-time policy is refused");
	ASSERT_EQ(0,
		  sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){}));
	keeps_its_pages(_metadata);
}

static long faults(void)
{
	struct rusage usage;

	getrusage(RUSAGE_SELF, &usage);
	return usage.ru_minflt;
}

TEST(large_blocks_are_used_again_without_faults)
{
	long before;

	free(memset(malloc(25 * MiB), 1, 25 * MiB));
	before = faults();
	for (size_t bytes = 5 * MiB; bytes <= 25 * MiB; bytes += 5 * MiB)
		free(memset(malloc(bytes), 1, bytes));
	ASSERT_LT(faults() - before, 16);
}

static void use_every_path(void)
{
	static const int allowed[] = { SYS_mmap, SYS_munmap, SYS_madvise,
				       SYS_futex, SYS_exit_group };
	void *block;

	sandbox(allowed, ARRAY_SIZE(allowed));
	mallopt(M_ARENA_MAX, 1);
	burst(16 * MiB);
	for (int i = 0; i < 5000; i++)
		blocks[i] = malloc(1000);
	block = calloc(40, MiB);
	free(realloc(block, malloc(MiB) ? 90 * MiB : 0));
	malloc_trim(0);
	mallopt(M_TRIM_THRESHOLD, -1);
	_exit(malloc(1UL << 40) || !mallinfo2().arena);
}

TEST(it_makes_no_system_call_that_glibc_would_not)
{
	pid_t child = fork();

	if (!child)
		use_every_path();
	ASSERT_TRUE(exits_well(child));
}

static pthread_barrier_t barrier;

static void *allocate_in_crowd(void *fine)
{
	warm_up();
	pthread_barrier_wait(&barrier);
	return heap_fast_alloc(40) ? fine : NULL;
}

TEST(each_of_thousands_of_threads_has_a_cache)
{
	size_t count = seeded_rounds(600, 3000);
	pthread_t *threads = calloc(count, sizeof(*threads));
	pthread_attr_t attr;
	void *result;

	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, 128 * KiB);
	pthread_barrier_init(&barrier, NULL, count);
	for (size_t i = 0; i < count; i++)
		ASSERT_EQ(0, pthread_create(&threads[i], &attr,
					    allocate_in_crowd, &count));
	for (size_t i = 0; i < count; i++) {
		pthread_join(threads[i], &result);
		ASSERT_EQ(&count, result);
	}
	ASSERT_EQ(0, mark_pool_check(mark_default_pool()));
}

static pthread_key_t last_key;

static void allocate_in_last_round(void *round)
{
	if ((intptr_t)round < PTHREAD_DESTRUCTOR_ITERATIONS)
		pthread_setspecific(last_key, (char *)round + 1);
	else
		warm_up();
}

static void *set_last_key(void *unused)
{
	pthread_setspecific(last_key, (void *)1);
	return unused;
}

static void *tell_index(void *index)
{
	warm_up();
	*(uint32_t *)index = mark_heap_thread;
	return NULL;
}

TEST(threads_that_first_allocate_as_they_end_use_up_no_caches)
{
	pthread_t thread;
	uint32_t index;

	pthread_key_create(&last_key, allocate_in_last_round);
	for (int i = 0; i <= 100; i++) {
		ASSERT_EQ(0, pthread_create(&thread, NULL,
					    i < 100 ? set_last_key : tell_index,
					    &index));
		pthread_join(thread, NULL);
	}
	ASSERT_EQ(1, index);
}

/* All that a thread can do to the heap: begin, grow it, use stdio, and end. */
static void *live_and_end(void *fine)
{
	FILE *file = fopen("/dev/null", "r");

	warm_up();
	free(realloc(calloc(1, 20 * MiB), 40 * MiB));
	return mallinfo2().arena && !fclose(file) ? fine : NULL;
}

static bool joins_a_thread;
static void *joined;

/* Thread pools do this, and glibc takes popen()'s lock at the same point. */
static void prepare(void)
{
	pthread_t thread;

	if (joins_a_thread &&
	    !pthread_create(&thread, NULL, live_and_end, &joined))
		pthread_join(thread, &joined);
}

/* Before libmark's constructors, so that this runs inside its own handlers. */
static void register_early_handler(void)
{
	pthread_atfork(prepare, NULL, NULL);
}

static void (*const early)(void) __attribute__((section(".preinit_array"),
						used)) = register_early_handler;

TEST(fork_handler_may_wait_for_a_thread_that_allocates)
{
	pid_t child;

	joins_a_thread = true;
	child = fork();
	if (!child)
		_exit(!malloc(60 * MiB) ||
		      mark_pool_check(mark_default_pool()));
	ASSERT_TRUE(exits_well(child));
	ASSERT_EQ(&joined, joined);
}

TEST_HARNESS_MAIN
