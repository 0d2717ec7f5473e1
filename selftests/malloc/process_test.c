// SPDX-License-Identifier: GPL-2.0-only
/*
 * malloc through fork() and cancellation, on a sized pool: in a guest, a pinned
 * one, whose pages fork() copies while other threads run on.
 *
 * Runs on: host 6.1 6.12
 */
#include "common.h"

#include <sys/mman.h>

#include "sandbox.h"

#define THREADS 4
#define BLOCKS 1000

MARK_CONFIG(.heap_size = 12 * MiB);

static void *churn(void *number)
{
	uint64_t seed = (uintptr_t)number;
	void *blocks[16] = {};

	pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
	for (;;) {
		void **slot = &blocks[seeded_below(&seed, 16)];

		free(*slot);
		/* One thread leaves its cache each time; the others seldom do. */
		*slot = memalign(number ? 16 : 8192, seeded_size(&seed, 9));
	}
	return NULL;
}

static void start_churn(pthread_t threads[THREADS])
{
	for (size_t i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, churn, (void *)i);
}

static void stop_churn(const pthread_t threads[THREADS])
{
	for (size_t i = 0; i < THREADS; i++)
		pthread_cancel(threads[i]);
	for (size_t i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
}

static int use_inherited(unsigned char **blocks)
{
	for (size_t i = 0; i < BLOCKS; i++) {
		if (blocks[i][i] != i % 251)
			return 1;
		free(memset(blocks[i], 0xff, i + 1));
	}
	return !memset(malloc(3 * MiB), 0xff, 3 * MiB);
}

TEST(child_has_a_copy_of_its_own)
{
	struct mark_usage *usage = mmap(NULL, 4096, PROT_READ | PROT_WRITE,
					MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	struct mark_pool_stats before;
	unsigned char *blocks[BLOCKS];
	pid_t child;

	ASSERT_TRUE(mark_heap_publish(mark_default_target(), usage));
	for (size_t i = 0; i < BLOCKS; i++)
		blocks[i] = memset(malloc(i + 1), i % 251, i + 1);
	before = default_stats();
	child = fork();
	if (!child)
		exit(use_inherited(blocks));
	ASSERT_TRUE(exits_well(child));
	ASSERT_EQ(before.used, default_stats().used);
	ASSERT_EQ(default_stats().peak, usage->peak);
	ASSERT_LT(usage->peak, before.peak + MiB);
	ASSERT_EQ(0, use_inherited(blocks));
}

static void call_slow_path(void)
{
	free(memalign(8192, 100));
}

static pthread_barrier_t barrier;
static bool with_helper;

static void prepare(void)
{
	call_slow_path();
	if (with_helper) {
		pthread_barrier_wait(&barrier);
		pthread_barrier_wait(&barrier);
	}
}

/* Before libmark's constructors, so that these run inside its own handlers. */
static void register_early_handlers(void)
{
	pthread_atfork(prepare, call_slow_path, call_slow_path);
}

static void (*const early)(void)
	__attribute__((section(".preinit_array"),
		       used)) = register_early_handlers;

/* Holds the lock on stdio's list, and a stream's, while it allocates. */
static void *flush_streams(void *stop)
{
	while (!__atomic_load_n((bool *)stop, __ATOMIC_RELAXED)) {
		size_t size;
		char *text;
		FILE *file = open_memstream(&text, &size);

		fprintf(file, "%200000s", "");
		fflush(NULL);
		fclose(file);
		free(text);
	}
	return NULL;
}

TEST(child_allocates_whatever_other_threads_were_doing)
{
	pthread_t threads[THREADS], flusher;
	void *inherited = malloc(100);
	bool stop = false;

	start_churn(threads);
	pthread_create(&flusher, NULL, flush_streams, &stop);
	for (uint64_t i = seeded_rounds(40, 150); i--;) {
		pid_t child = fork();

		if (!child) {
			free(inherited);
			warm_up();
			call_slow_path();
			_exit(!!mark_pool_check(mark_default_pool()));
		}
		ASSERT_TRUE(exits_well(child));
	}
	__atomic_store_n(&stop, true, __ATOMIC_RELAXED);
	pthread_join(flusher, NULL);
	stop_churn(threads);
}

static char *made[64];

static void *work_during_fork(void *unused __attribute__((unused)))
{
	warm_up();
	for (size_t i = 0; i < ARRAY_SIZE(made); i++)
		made[i] = malloc(i * i * 8);
	pthread_barrier_wait(&barrier);
	pthread_barrier_wait(&barrier);
	for (size_t i = 0; i < ARRAY_SIZE(made); i++) {
		free(made[i]);
		made[i] = strcpy(memalign(8 << i % 8, 4 + i * i), "new");
		made[i] = realloc(made[i], 4 + i * i * 9);
	}
	free(calloc(1, 200 * KiB));
	pthread_barrier_wait(&barrier);
	return NULL;
}

static int free_made(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(made); i++) {
		free(memset(malloc(i * i * 9), 0, i * i * 9));
		if (strcmp(made[i], "new"))
			return 1;
		free(made[i]);
	}
	return mark_pool_check(mark_default_pool());
}

/* The fork does not go on until the other thread has done its work. */
TEST(other_threads_do_not_wait_for_a_fork)
{
	pthread_t thread;
	size_t used;
	pid_t child;

	pthread_barrier_init(&barrier, NULL, 2);
	pthread_create(&thread, NULL, work_during_fork, NULL);
	pthread_barrier_wait(&barrier);
	used = default_stats().used;
	with_helper = true;
	child = fork();
	if (!child)
		_exit(free_made());
	ASSERT_TRUE(exits_well(child));
	pthread_join(thread, NULL);
	ASSERT_EQ(0, free_made());
	ASSERT_LT(default_stats().used, used / 16);
}

#define FORKS 60

static void *replace_during_forks(void *unused __attribute__((unused)))
{
	static void *blocks[512];
	uint64_t seed = 1;

	for (int i = 0; i <= FORKS; i++) {
		pthread_barrier_wait(&barrier);
		for (int step = 0; step < (i ? 128 : 4096); step++) {
			void **slot = &blocks[seeded_below(&seed, 512)];

			free(*slot);
			*slot = malloc(seeded_size(&seed, 14));
			free(malloc(200 * KiB));
		}
		pthread_barrier_wait(&barrier);
	}
	return NULL;
}

TEST(forks_do_not_wear_the_pool_out)
{
	pthread_t thread;

	pthread_barrier_init(&barrier, NULL, 2);
	pthread_create(&thread, NULL, replace_during_forks, NULL);
	with_helper = true;
	prepare();
	for (int i = 0; i < FORKS; i++) {
		pid_t child = fork();

		if (!child)
			_exit(!!mark_pool_check(mark_default_pool()));
		ASSERT_TRUE(exits_well(child));
	}
	pthread_join(thread, NULL);
	ASSERT_EQ(0, mark_pool_check(mark_default_pool()));
}

/* With no futex and no other call, it can neither sleep nor wake anyone. */
static void *work_in_sandbox(void *unused __attribute__((unused)))
{
	static const int allowed[] = { SYS_exit_group };
	void *blocks[8] = {};
	uint64_t seed = 1;

	sandbox(allowed, ARRAY_SIZE(allowed));
	for (int i = 0; i < 200000; i++) {
		void **slot = &blocks[seeded_below(&seed, 8)];
		size_t bytes = 1 + seeded_size(&seed, i % 64 ? 12 : 18);

		if (i % 4)
			free(*slot);
		*slot = i % 4 == 0 ? realloc(*slot, bytes) :
			i % 4 == 1 ? calloc(1, bytes) :
				     memalign(1 << i % 15, bytes);
		if (!*slot || (i % 1024 == 0 && !mallinfo2().uordblks))
			_exit(1);
	}
	_exit(0);
}

TEST(no_call_enters_the_kernel_whatever_other_threads_do)
{
	pid_t child = fork();

	if (!child) {
		pthread_t threads[THREADS], thread;

		start_churn(threads);
		pthread_create(&thread, NULL, work_in_sandbox, NULL);
		pthread_join(thread, NULL);
	}
	ASSERT_TRUE(exits_well(child));
}

TEST(cancelled_threads_leave_the_heap_sound)
{
	for (uint64_t i = seeded_rounds(40, 120); i--;) {
		pthread_t threads[THREADS];

		start_churn(threads);
		usleep(i % 8 * 200);
		stop_churn(threads);
		ASSERT_EQ(0, mark_pool_check(mark_default_pool()))
		TH_LOG("%s", mark_last_error());
	}
}

TEST_HARNESS_MAIN
