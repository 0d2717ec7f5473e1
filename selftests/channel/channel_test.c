// SPDX-License-Identifier: GPL-2.0-only
/* Queues, latest values and trash, on real threads. Runs on: host asan tsan arm64 */
#include <mark.h>
#include <pthread.h>

#include "kselftest_harness.h"
#include "seeded.h"

#define PRODUCERS 4
#define ITEMS ((uint64_t)seeded_rounds(3000, 100000))
#define MS 1000000

static struct mark_queue *queue;
static struct mark_latest *latest;
static struct mark_trash trash;

static void fill(unsigned char *bytes, size_t size, uint64_t seed)
{
	while (size--)
		*bytes++ = seeded_next(&seed);
}

/* The buffers are blocks of the exact size, so that a sanitizer sees an overrun. */
TEST(items_of_every_size_come_out_in_order_from_exactly_count_places)
{
	for (size_t size = 1; size <= 70; size++) {
		const size_t count = 1 + size % 9;
		unsigned char *in = malloc(size), *out = malloc(size);
		uint64_t pushed = 0, popped = 0, random = size;

		queue = mark_queue_create(mark_external_pool(), size, count);
		for (int i = 0; i < 300; i++) {
			const bool pushes = seeded_below(&random, 2);

			fill(in, size, pushes ? pushed : popped);
			if (pushes) {
				ASSERT_EQ(pushed - popped < count,
					  mark_queue_try_push(queue, in));
				pushed += pushed - popped < count;
			} else if (mark_queue_try_pop(queue, out)) {
				ASSERT_LT(popped++, pushed);
				ASSERT_EQ(0, memcmp(in, out, size));
			} else {
				ASSERT_EQ(pushed, popped);
			}
		}
		mark_queue_destroy(queue);
		free(in);
		free(out);
	}
}

TEST(latest_value_starts_as_zeroes_and_is_new_once)
{
	for (size_t size = 1; size <= 70; size++) {
		unsigned char *in = calloc(1, size), *out = malloc(size);

		latest = mark_latest_create(mark_external_pool(), size);
		for (int writes = 0; writes < 5; writes++) {
			for (int i = 0; i < writes; i++) {
				fill(in, size, 8 * writes + i);
				mark_latest_write(latest, in);
			}
			for (int reads = 0; reads < 2; reads++) {
				memset(out, 1, size);
				ASSERT_EQ(writes && !reads,
					  mark_latest_read(latest, out));
				ASSERT_EQ(0, memcmp(in, out, size));
			}
		}
		mark_latest_destroy(latest);
		free(in);
		free(out);
	}
}

#define EXPECT_REFUSED(call, error, text)                         \
	do {                                                      \
		EXPECT_EQ(NULL, call);                            \
		EXPECT_EQ(error, errno);                          \
		EXPECT_NE(NULL, strstr(mark_last_error(), text)); \
	} while (0)

TEST(refusals_name_their_cause)
{
	struct mark_arena *arena = mark_arena_create("small", 4096, 0);
	struct mark_heap *none = NULL;

	EXPECT_REFUSED(mark_queue_create(arena, 0, 1), EINVAL, "size above 0");
	EXPECT_REFUSED(mark_queue_create(arena, 1, 0), EINVAL, "count above 0");
	EXPECT_REFUSED(mark_queue_create(none, 1, 1), EINVAL, "needs a pool");
	EXPECT_REFUSED(mark_queue_create(arena, 8, 1 << 20), ENOMEM, "small");
	EXPECT_REFUSED(mark_queue_create(arena, 16, (size_t)1 << 59), ENOMEM,
		       "any memory");
	EXPECT_REFUSED(mark_latest_create(arena, 0), EINVAL, "size above 0");
	for (size_t less = 0; less < 200; less++) {
		EXPECT_REFUSED(mark_queue_create(arena, SIZE_MAX - less, 1),
			       ENOMEM, "any memory");
		EXPECT_REFUSED(mark_latest_create(arena, SIZE_MAX - less),
			       ENOMEM, "any memory");
	}
	mark_queue_destroy(NULL);
	mark_latest_destroy(NULL);
	mark_pool_destroy(arena);
}

TEST(destroying_gives_the_memory_back)
{
	struct mark_heap *heap = mark_heap_create("channels", 1 << 16, 0);
	struct mark_pool_stats stats;

	mark_queue_destroy(mark_queue_create(heap, 24, 100));
	mark_latest_destroy(mark_latest_create(heap, 1000));
	mark_pool_stats(heap, &stats);
	EXPECT_EQ(0, stats.used);
	EXPECT_EQ(0, stats.failures);
	mark_pool_destroy(heap);
}

/* Plain memory, which only the queue and the trash order between threads. */
struct letter {
	void *link;
	uint64_t sender, number;
};

static void *send_letters(void *sender)
{
	for (uint64_t i = 0; i < ITEMS; i++) {
		struct letter *letter = malloc(sizeof(*letter));

		*letter = (struct letter){ NULL, (uintptr_t)sender, i };
		while (queue && !mark_queue_try_push(queue, &letter))
			mark_delay(20000);
		if (!queue)
			mark_trash_put(&trash, letter);
	}
	return NULL;
}

static void start_senders(pthread_t *threads)
{
	for (uintptr_t i = 0; i < PRODUCERS; i++)
		pthread_create(&threads[i], NULL, send_letters, (void *)i);
}

TEST(each_producers_items_arrive_in_order_with_what_they_point_to)
{
	uint64_t next[PRODUCERS] = { 0 };
	pthread_t threads[PRODUCERS];
	struct letter *letter;

	queue = mark_queue_create(mark_external_pool(), sizeof(letter), 61);
	start_senders(threads);
	for (uint64_t i = 0; i < PRODUCERS * ITEMS; i++) {
		ASSERT_TRUE(mark_queue_pop_until(queue, &letter, MARK_FOREVER));
		ASSERT_EQ(next[letter->sender]++, letter->number);
		free(letter);
	}
	for (int i = 0; i < PRODUCERS; i++)
		pthread_join(threads[i], NULL);
	EXPECT_FALSE(mark_queue_try_pop(queue, &letter));
}

TEST(another_thread_frees_all_that_is_put_in_the_trash)
{
	pthread_t threads[PRODUCERS];
	uint64_t sum = 0;

	mark_trash_put(&trash, NULL);
	start_senders(threads);
	for (uint64_t i = 0; i < PRODUCERS * ITEMS; i++) {
		struct letter *letter;

		while (!(letter = mark_trash_take(&trash)))
			mark_delay(20000);
		sum += letter->number;
		free(letter);
	}
	for (int i = 0; i < PRODUCERS; i++)
		pthread_join(threads[i], NULL);
	EXPECT_EQ(NULL, mark_trash_take(&trash));
	EXPECT_EQ(PRODUCERS * ITEMS * (ITEMS - 1) / 2, sum);
}

static void *count_up(void *unused)
{
	for (uint64_t i = 1; i <= 10 * ITEMS; i++) {
		mark_latest_write(latest, (uint64_t[]){ i, i, i });
		if (i % 1000 == 0)
			mark_delay(20000);
	}
	return NULL;
}

TEST(reader_sees_whole_values_that_never_go_back)
{
	uint64_t value[3] = { 0 };
	pthread_t writer;

	latest = mark_latest_create(mark_external_pool(), sizeof(value));
	pthread_create(&writer, NULL, count_up, NULL);
	while (value[0] < 10 * ITEMS) {
		const uint64_t last = value[0];
		const bool fresh = mark_latest_read(latest, value);

		ASSERT_TRUE(value[0] == value[1] && value[0] == value[2]);
		ASSERT_TRUE(fresh ? value[0] > last : value[0] == last);
	}
	pthread_join(writer, NULL);
}

static void push_signal(int number)
{
	if (number == SIGALRM)
		mark_queue_try_push(queue, &number);
}

static void send_after(int number, long ns)
{
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL,
				  .sigev_signo = number };
	timer_t timer;

	sigaction(number, &(struct sigaction){ .sa_handler = push_signal },
		  NULL);
	timer_create(CLOCK_MONOTONIC, &event, &timer);
	timer_settime(timer, 0, &(struct itimerspec){ .it_value.tv_nsec = ns },
		      NULL);
}

TEST(wait_ends_at_its_deadline_or_at_an_item_and_at_no_signal)
{
	const uint64_t deadline = mark_clock() + 20 * MS;
	int item = 7;

	queue = mark_queue_create(mark_external_pool(), sizeof(item), 1);
	send_after(SIGUSR1, 5 * MS);
	errno = EDOM;
	EXPECT_FALSE(mark_queue_pop_until(queue, &item, deadline));
	EXPECT_EQ(EDOM, errno);
	EXPECT_GE(mark_clock(), deadline);
	EXPECT_TRUE(mark_queue_try_push(queue, &item));
	EXPECT_TRUE(mark_queue_pop_until(queue, &item, 0));
	send_after(SIGALRM, 5 * MS);
	EXPECT_TRUE(mark_queue_pop_until(queue, &item, UINT64_MAX));
	EXPECT_EQ(SIGALRM, item);
}

TEST_HARNESS_MAIN
