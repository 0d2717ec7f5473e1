// SPDX-License-Identifier: GPL-2.0-only
/*
 * The reader of the flight recorder, on rings that are written here.
 * Runs on: host asan
 */
#include <malloc.h>
#include <pthread.h>
#include <sched.h>

#include "cycles/cycles.h"
#include "cycles/durations.h"
#include "kselftest_harness.h"
#include "seeded.h"

#define ENTRIES 1024
#define IN_LOOP 7 /* a frame */
#define US 1000
#define PERIOD_NS (1000 * US)

static const struct markpool_task servo = { 10, SCHED_FIFO, 80,
					    MARKPOOL_TASK_MEMBER, "servo" };
static const struct markpool_task hog = { 11, SCHED_FIFO, 90, 0, "hog" };
static const struct markpool_task batch = { 12, SCHED_OTHER, 0, 0, "batch" };

static struct markpool_ring *ring;
static struct cycles *cycles;
static struct run *run;
static uint64_t now = PERIOD_NS;
static uint64_t cut_ns;

static enum kinship no_kin(const struct cycles_host *host,
			   const struct raw_stack *a, const struct raw_stack *b)
{
	return KIN_NONE;
}

static uint64_t never(const struct cycles_host *host,
		      const struct markpool_activity *who)
{
	return 0;
}

static uint64_t at_cut(const struct cycles_host *host,
		       const struct markpool_activity *who)
{
	return cut_ns;
}

static uint64_t one_period(struct cycles_host *host, const char *name, bool any)
{
	return PERIOD_NS;
}

static bool no_shutdown(const struct cycles_host *host,
			const struct markpool_activity *who)
{
	return false;
}

static uint32_t one_pid(const struct cycles_host *host,
			const struct markpool_activity *who)
{
	return 1;
}

static bool unmarked(const struct cycles_host *host,
		     const struct raw_stack *stack)
{
	return false;
}

static bool in_loop(const struct cycles_host *host,
		    const struct raw_stack *from, const struct raw_stack *wait)
{
	return from && from->frames[0] == IN_LOOP;
}

static void begin(bool by_module)
{
	static struct cycles_host host = {
		.compare = no_kin,
		.is_marked = unmarked,
		.leads_back = in_loop,
		.signal_time = never,
		.exit_time = at_cut,
		.deadline = one_period,
		.is_shutdown = no_shutdown,
		.pid = one_pid,
	};

	cut_ns = 0;
	run = run_new();
	ring = g_malloc0(MARKPOOL_RING_BYTES(ENTRIES));
	cycles = cycles_new(run, &host,
			    (struct cycles_rings){ by_module ? ring : NULL,
						   ring, ENTRIES });
}

static void end(void)
{
	cycles_free(cycles);
	run_free(run);
	g_free(ring);
}

static void put(struct markpool_entry entry, __u64 frame)
{
	entry.ns = now;
	markpool_ring_write(ring, ENTRIES - 1, &entry,
			    (struct markpool_stack){ &frame, !!frame, 1 });
}

static void put_switch(struct markpool_task from, struct markpool_task to)
{
	put((struct markpool_entry){ .kind = MARKPOOL_ENTRY_SWITCH,
				     .tasks = { from, to } },
	    0);
}

static void put_sleep(void)
{
	put((struct markpool_entry){ .kind = MARKPOOL_ENTRY_SLEEP,
				     .flags = MARKPOOL_ENTRY_REALTIME,
				     .activity = { servo, .site = 1 } },
	    1);
	put_switch(servo, batch);
}

/* The servo sleeps until its next period, and is then woken. */
static void put_wait(void)
{
	put_sleep();
	now += PERIOD_NS - now % PERIOD_NS;
	put((struct markpool_entry){ .kind = MARKPOOL_ENTRY_WAKE,
				     .flags = MARKPOOL_ENTRY_BY_INTERRUPT,
				     .wake = { servo.tid, 0, now, batch } },
	    0);
}

static void put_cycles(int count)
{
	while (count--) {
		put_wait();
		now += 5 * US;
		put_switch(batch, servo);
		now += 100 * US;
	}
}

static const struct cycle *only_overrun(void)
{
	const struct loop *loop;

	put_cycles(2);
	cycles_finish(cycles, run->loops);
	loop = run->loops->pdata[0];
	return loop && loop->overruns == 1 ? (struct cycle *)loop->kept->data :
					     NULL;
}

static const struct span *lead_of(const struct cycle *cycle)
{
	return &g_array_index(cycle->parts, struct span, cycle->lead);
}

TEST(a_lower_task_that_the_scheduler_keeps_means_throttling)
{
	for (int kept = 0; kept < 2; kept++) {
		const struct cycle *cycle;

		begin(true);
		put_cycles(40);
		put_wait();
		now += 2 * US;
		if (kept)
			put_switch(batch, batch);
		now += 5000 * US;
		put_switch(batch, servo);
		cycle = only_overrun();
		ASSERT_NE(NULL, cycle);
		EXPECT_EQ(kept ? CAUSE_THROTTLED : CAUSE_WOKEN_LATE,
			  lead_of(cycle)->cause);
		EXPECT_EQ((kept ? 5000 : 5002) * US, lead_of(cycle)->ns);
		end();
	}
}

TEST(the_lead_is_what_the_usual_cycle_lacks)
{
	const struct cycle *cycle;

	begin(true);
	for (int count = 0; count < 40; count++) {
		put_cycles(1);
		now += 700 * US;
	}
	put_switch(servo, hog);
	now += 300 * US;
	put_switch(hog, servo);
	cycle = only_overrun();
	ASSERT_NE(NULL, cycle);
	EXPECT_EQ(1105 * US, cycle->length_ns);
	EXPECT_EQ(CAUSE_PREEMPTED, lead_of(cycle)->cause);
	EXPECT_STREQ("hog", lead_of(cycle)->other.name);
	end();
}

TEST(lost_entries_are_counted_and_make_no_overrun)
{
	const struct loop *loop;

	begin(true);
	put_cycles(40);
	cycles_read(cycles, now);
	put_cycles(1000);
	EXPECT_LT(4000 - ENTRIES, cycles_finish(cycles, run->loops)->lost);
	loop = run->loops->pdata[0];
	EXPECT_EQ(0, loop->overruns);
	EXPECT_LT(200, loop->cycles);
	end();
}

static void put_own(unsigned int kind, unsigned int flags, uint32_t holder)
{
	put((struct markpool_entry){ .kind = kind,
				     .flags = flags,
				     .activity = { servo, .site = 2,
						   .holder = holder } },
	    0);
}

TEST(a_cycle_that_is_preempted_until_its_process_exits_overran)
{
	begin(true);
	put_cycles(40);
	put_own(MARKPOOL_ENTRY_SAMPLE,
		MARKPOOL_ENTRY_REALTIME | MARKPOOL_ENTRY_PREEMPTED, 0);
	put_switch(servo, hog);
	now += 5 * PERIOD_NS;
	put_switch(hog, servo);
	put_own(MARKPOOL_ENTRY_END, MARKPOOL_ENTRY_KILLED, 0);
	cycles_finish(cycles, run->loops);
	EXPECT_EQ(1, run_overruns(run));
	end();
}

/* The thread computes in its loop, then outside it, and ends. */
static uint64_t worst_of_last_cycle(int periods_inside)
{
	struct markpool_entry seen = { .kind = MARKPOOL_ENTRY_SAMPLE,
				       .flags = MARKPOOL_ENTRY_REALTIME,
				       .activity = { servo } };
	uint64_t worst_ns;

	begin(true);
	put_cycles(40);
	for (int period = 0; period < 20; period++) {
		now += PERIOD_NS;
		put(seen, period < periods_inside ? IN_LOOP : IN_LOOP + 1);
	}
	seen.kind = MARKPOOL_ENTRY_END;
	seen.flags = 0;
	put(seen, 0);
	cycles_finish(cycles, run->loops);
	worst_ns = ((const struct loop *)run->loops->pdata[0])->length.worst_ns;
	end();
	return worst_ns;
}

TEST(the_last_cycle_lasts_while_its_samples_are_in_the_loop)
{
	EXPECT_EQ(105 * US, worst_of_last_cycle(0));
	EXPECT_EQ(105 * US + 7 * PERIOD_NS, worst_of_last_cycle(7));
}

TEST(a_deadlock_before_any_loop_is_time_without_a_sleep)
{
	const GArray *cycleless;

	begin(true);
	put_cycles(1);
	put_own(MARKPOOL_ENTRY_SLEEP, MARKPOOL_ENTRY_REALTIME, batch.tid);
	put_switch(servo, batch);
	now += 5 * PERIOD_NS;
	put((struct markpool_entry){ .kind = MARKPOOL_ENTRY_WAKE,
				     .flags = MARKPOOL_ENTRY_KILLED,
				     .wake.tid = servo.tid },
	    0);
	put_switch(batch, servo);
	put_own(MARKPOOL_ENTRY_END, MARKPOOL_ENTRY_KILLED, 0);
	cycleless = cycles_finish(cycles, run->loops)->cycleless;
	ASSERT_EQ(1, cycleless->len);
	EXPECT_EQ(5105 * US, ((struct cycleless *)cycleless->data)->longest_ns);
	end();
}

TEST(a_run_that_is_still_going_has_its_stuck_cycles)
{
	enum {
		IDLE,
		STARVED,
		DEADLOCKED
	};

	for (int state = IDLE; state <= DEADLOCKED; state++) {
		begin(true);
		put_cycles(40);
		if (state == STARVED)
			put_wait();
		else if (state == IDLE)
			put_sleep();
		else
			put_own(MARKPOOL_ENTRY_SLEEP, MARKPOOL_ENTRY_REALTIME,
				batch.tid);
		cut_ns = now + 5 * PERIOD_NS;
		cycles_finish(cycles, run->loops);
		EXPECT_EQ(state != IDLE, run_overruns(run));
		end();
	}
}

TEST(a_ring_that_has_been_wiped_has_lost_entries)
{
	begin(false);
	put_cycles(40);
	cycles_read(cycles, now);
	memset(ring, 0, MARKPOOL_RING_BYTES(ENTRIES));
	put_cycles(20);
	EXPECT_LT(0, cycles_finish(cycles, run->loops)->lost);
	end();
}

TEST(memory_does_not_grow_with_overruns)
{
	/* In its long form this is an hour of cycles. */
	const uint64_t overruns = seeded_rounds(20000, 360000);
	size_t used[2];

	begin(true);
	for (int half = 0; half < 2; half++) {
		for (uint64_t count = 0; count < overruns; count++) {
			put_cycles(3);
			put_switch(servo, hog);
			now += 2000 * US + count % 20000;
			put_switch(hog, servo);
			cycles_read(cycles, now);
		}
		used[half] = mallinfo2().uordblks;
	}
	EXPECT_GE(used[0] + 4096, used[1]);
	put_cycles(1);
	EXPECT_EQ(0, cycles_finish(cycles, run->loops)->lost);
	EXPECT_EQ(2 * overruns, run_overruns(run));
	end();
}

static void put_nonsense(uint64_t *seed)
{
	static const struct markpool_task *const tasks[] = { &servo, &hog,
							     &batch };
	struct markpool_entry entry = {
		.kind = seeded_below(seed, RUN_ENTRY_PASS + 2),
		.flags = seeded_below(seed, 2) ? 1 : seeded_next(seed),
		.cpu = seeded_below(seed, 3),
		.tasks = { *tasks[seeded_below(seed, 3)],
			   *tasks[seeded_below(seed, 3)] },
	};

	if (entry.kind == MARKPOOL_ENTRY_WAKE)
		entry.wake.due_ns = now - seeded_size(seed, 24);
	if (entry.kind == MARKPOOL_ENTRY_SLEEP)
		entry.activity.holder = 10 + seeded_below(seed, 3);
	if (entry.kind == MARKPOOL_ENTRY_FAULTS ||
	    entry.kind == MARKPOOL_ENTRY_INTERRUPT) {
		entry.spell.start_ns = now - seeded_size(seed, 24);
		entry.spell.ns = seeded_size(seed, 24);
	}
	if (!seeded_below(seed, 8))
		entry.stack.frames[seeded_below(seed, 5)] = seeded_next(seed);
	now += seeded_size(seed, 21);
	put(entry, seeded_below(seed, 4));
}

TEST(parts_add_up_whatever_the_ring_holds)
{
	uint64_t kept = 0;

	for (uint64_t round = 0; round < seeded_rounds(200, 4000); round++) {
		uint64_t seed = round;

		begin(round % 2);
		for (int step = 0; step < 2000; step++) {
			if (seeded_below(&seed, 8))
				put_nonsense(&seed);
			else
				put_cycles(2);
			if (!seeded_below(&seed, 100))
				cycles_read(cycles, now);
		}
		cycles_finish(cycles, run->loops);
		for_each_loop(loop, run) {
			for_each_item(const struct cycle, cycle, loop->kept) {
				uint64_t sum = 0;

				for_each_item(const struct span, part,
					      cycle->parts)
					sum += part->depth ? 0 : part->ns;
				ASSERT_EQ(cycle->length_ns, sum);
				kept++;
			}
		}
		end();
	}
	EXPECT_LT(200, kept);
}

static int compare_words(const void *a, const void *b)
{
	return compare(*(const uint64_t *)a, *(const uint64_t *)b);
}

TEST(quantiles_are_within_a_hundredth)
{
	static uint64_t values[10000];
	static struct durations durations;
	struct loop *loop = loop_new();
	uint64_t seed = 1;

	for (size_t at = 0; at < ARRAY_SIZE(values); at++) {
		values[at] = seeded_size(&seed, 40);
		durations_add(&durations, values[at]);
	}
	qsort(values, ARRAY_SIZE(values), sizeof(*values), compare_words);
	durations_describe(&durations, &loop->length);
	EXPECT_GE(values[4999] / 100,
		  llabs((int64_t)(loop->length.median_ns - values[4999])));
	EXPECT_GE(values[9989] / 100,
		  llabs((int64_t)(loop->length.p999_ns - values[9989])));
	EXPECT_EQ(values[9999], loop->length.worst_ns);
	loop_free(loop);
}

#define WRITES 300000

static void *write_numbers(void *unused)
{
	for (__u64 number = 1; number <= WRITES; number++) {
		const struct markpool_entry entry = {
			.kind = MARKPOOL_ENTRY_FAULTS,
			.spell = { .start_ns = number, .ns = ~number },
		};

		markpool_ring_write(ring, ENTRIES - 1, &entry,
				    (struct markpool_stack){ &number, 1, 1 });
	}
	return NULL;
}

TEST(a_reader_that_is_lapped_takes_no_torn_entry)
{
	struct history history;
	uint64_t seen = 0, at = 0;
	pthread_t writer;

	begin(true);
	history_init(&history, ring, ENTRIES);
	pthread_create(&writer, NULL, write_numbers, NULL);
	while (history.tail < 2 * WRITES) {
		for (history_read(&history, false); at < history.end; at++) {
			const struct markpool_entry *entry =
				history_at(&history, at);

			seen += entry->kind != HISTORY_GAP;
			if (entry->kind == MARKPOOL_ENTRY_FAULTS)
				ASSERT_EQ(~entry->spell.start_ns,
					  entry->spell.ns);
		}
	}
	pthread_join(writer, NULL);
	EXPECT_EQ(2 * WRITES, seen + history.lost);
	history_clear(&history);
	end();
}

TEST_HARNESS_MAIN
