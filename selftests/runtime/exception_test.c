// SPDX-License-Identifier: GPL-2.0-only
/* Raising, catching and deferring. Runs on: host asan tsan arm64 */
#include "dying.h"
#include "kselftest_harness.h"
#include "support.h"

static MARK_DEFINE_EXCEPTION(parse_error);
static MARK_DEFINE_EXCEPTION(other_error);

static const int raise_line = __LINE__ + 4;

static NOINLINE int parse(int line)
{
	mark_raise(parse_error, "line %d", line);
}

static void fail(void *unused)
{
	parse(7);
}

static void fail_otherwise(void *unused)
{
	mark_raise(other_error, "other");
}

TEST(catch_sees_name_message_and_origin)
{
	MARK_TRY {
		parse(3);
		note("unreached");
	}
	MARK_CATCH(other_error, e) {
		note("other");
	}
	MARK_CATCH(parse_error, e) {
		note("parse");
		EXPECT_STREQ("parse_error", e->exception->name);
		EXPECT_STREQ("line 3", e->message);
		EXPECT_STREQ(__FILE__, e->file);
		EXPECT_EQ(raise_line, e->line);
	}
	MARK_CATCH_ALL(e) {
		note("all");
	}
	MARK_END;
	EXPECT_STREQ("parse", trace);
}

static void catch_another(void *unused)
{
	MARK_DEFER(note, "outer");

	MARK_TRY {
		MARK_DEFER(note, "inner ");

		parse(1);
	}
	MARK_CATCH(other_error, e) {
		note("wrong");
	}
	MARK_END;
	note("unreached");
}

TEST(unwanted_exception_goes_on)
{
	struct mark_occurrence e = outcome(catch_another, NULL);

	EXPECT_EQ(&parse_error, e.exception);
	EXPECT_EQ(raise_line, e.line);
	EXPECT_STREQ("inner outer", trace);
}

TEST(guarded_call_says_whether_it_raised)
{
	EXPECT_FALSE(mark_call_guarded(note, "ran", NULL));
	EXPECT_TRUE(mark_call_guarded(fail, NULL, NULL));
	EXPECT_STREQ("ran", trace);
}

static void raise_string(void *text)
{
	mark_raise(parse_error, "%s", (char *)text);
}

TEST(message_of_any_length_is_kept_or_cut)
{
	char text[2 * MARK_MESSAGE_MAX] = "";

	for (size_t length = 0; length < sizeof(text) - 1; length++) {
		struct mark_occurrence e = outcome(raise_string, text);
		size_t kept = length < MARK_MESSAGE_MAX ? length :
							  MARK_MESSAGE_MAX - 1;

		ASSERT_EQ(kept, strlen(e.message));
		ASSERT_EQ(0, memcmp(text, e.message, kept));
		text[length] = 'a' + length % 26;
	}
}

static void raise_percent(void *unused)
{
	mark_raise(parse_error, "100%% wrong");
}

TEST(message_without_arguments_is_still_a_format)
{
	struct mark_occurrence e = outcome(raise_percent, NULL);

	EXPECT_STREQ("100% wrong", e.message);
}

enum route {
	BY_END,
	BY_RETURN,
	BY_BREAK,
	BY_CONTINUE,
	BY_GOTO,
	ROUTES
};

static NOINLINE void leave_by(volatile enum route route, bool from_catch)
{
	for (volatile int round = 0; round < 2; round++) {
		MARK_TRY {
			MARK_DEFER(note, "d");

			if (from_catch)
				parse(0);
			if (route == BY_RETURN)
				return;
			if (route == BY_BREAK)
				break;
			if (route == BY_CONTINUE)
				continue;
			if (route == BY_GOTO)
				goto out;
		}
		MARK_CATCH_ALL(e) {
			note("c");
			if (route == BY_RETURN)
				return;
			if (route == BY_BREAK)
				break;
			if (route == BY_CONTINUE)
				continue;
			if (route == BY_GOTO)
				goto out;
		}
		MARK_END;
		note("e");
	}
	note("l");
out:
	note("o");
}

static void leave_then_raise(void *way)
{
	const struct mark_handler *before = mark_state.handler;

	leave_by(*(int *)way % ROUTES, *(int *)way >= ROUTES);
	if (mark_state.handler == before)
		fail_otherwise(NULL);
}

TEST(try_and_catch_may_be_left_by_any_route)
{
	static const char *const traces[] = {
		"dedelo",   "d",  "dlo",  "ddlo",   "do",
		"dcedcelo", "dc", "dclo", "dcdclo", "dco",
	};

	for (int way = 0; way < 2 * ROUTES; way++) {
		trace[0] = '\0';
		EXPECT_EQ(&other_error,
			  outcome(leave_then_raise, &way).exception);
		EXPECT_STREQ(traces[way], trace);
	}
	EXPECT_EQ(NULL, mark_state.handler);
}

static NOINLINE int return_what_raises(void)
{
	MARK_TRY {
		return parse(1);
	}
	MARK_CATCH(parse_error, e) {
		return -1;
	}
	MARK_END;
}

TEST(raise_in_a_return_expression_is_caught_inside)
{
	EXPECT_EQ(-1, return_what_raises());
}

static NOINLINE void choose(bool guarded)
{
	/* clang-format off */
	if (guarded)
		MARK_TRY {
			note("try");
		} MARK_CATCH_ALL(e) {
		} MARK_END;
	else
		note("else");
	/* clang-format on */
}

TEST(try_is_one_statement)
{
	choose(true);
	choose(false);
	EXPECT_STREQ("tryelse", trace);
}

TEST(occurrence_survives_a_try_inside_its_catch)
{
	MARK_TRY {
		parse(1);
	}
	MARK_CATCH_ALL(outer) {
		MARK_TRY {
			mark_raise(other_error, "after %s", outer->message);
		}
		MARK_CATCH_ALL(inner) {
			note((char *)inner->message);
		}
		MARK_END;
		EXPECT_STREQ("line 1", outer->message);
	}
	MARK_END;
	EXPECT_STREQ("after line 1", trace);
}

static NOINLINE void reraise_through(int levels, int id)
{
	MARK_TRY {
		MARK_DEFER(note, "d");

		if (levels > 1)
			reraise_through(levels - 1, id);
		else if (id)
			parse(id);
	}
	MARK_CATCH_ALL(e) {
		note("c");
		mark_reraise(e);
	}
	MARK_END;
}

static void reraise_thrice(void *id)
{
	reraise_through(3, (intptr_t)id);
}

static void *reraise_often(void *id)
{
	char message[16];

	snprintf(message, sizeof(message), "line %d", (int)(intptr_t)id);
	for (int i = 0; i < 2000; i++) {
		struct mark_occurrence e;

		trace[0] = '\0';
		e = outcome(reraise_thrice, id);
		if (strcmp(trace, "dcdcdc") || strcmp(e.message, message) ||
		    e.line != raise_line)
			return NULL;
	}
	return id;
}

TEST(threads_reraise_independently)
{
	pthread_t threads[8];
	void *result;

	for (intptr_t i = 0; i < 8; i++)
		ASSERT_EQ(0, pthread_create(&threads[i], NULL, reraise_often,
					    (void *)(i + 1)));
	for (intptr_t i = 0; i < 8; i++) {
		pthread_join(threads[i], &result);
		EXPECT_EQ(i + 1, (intptr_t)result);
	}
}

static volatile long seed = 3;

/* Raises with every register that a call preserves holding something else. */
static NOINLINE void scramble(void)
{
	long a = seed, b = seed, c = seed, d = seed, e = seed, f = seed;
	double x = seed, y = seed, z = seed;

	for (;;) {
		outcome(note, "");
		if (a > 100)
			parse((int)(a + b + c + d + e + f + x + y + z));
		a += b, b += c, c += d, d += e, e += f, f += a;
		x += y, y += z, z += x;
	}
}

static NOINLINE int count_and_catch(void)
{
	volatile int changed = 0;

	MARK_TRY {
		changed = 5;
		scramble();
	}
	MARK_CATCH_ALL(e) {
	}
	MARK_END;
	return changed;
}

TEST(locals_survive_the_jump)
{
	long a = seed, b = seed + 1, c = seed + 2, d = seed + 3, e = seed + 4;
	double x = seed * 0.5, y = seed * 1.5;

	EXPECT_EQ(5, count_and_catch());
	EXPECT_EQ(34567, a * 10000 + b * 1000 + c * 100 + d * 10 + e);
	EXPECT_EQ(60, (int)((x + y) * 10));
}

static void defer_three(void *raise_first)
{
	MARK_DEFER(note, "1");
	MARK_DEFER(fail_otherwise, NULL);
	MARK_DEFER(note, "3");

	if (raise_first)
		parse(1);
}

TEST(raise_from_a_deferred_call_takes_over_and_stops_no_other)
{
	EXPECT_EQ(&other_error, outcome(defer_three, NULL).exception);
	EXPECT_EQ(&other_error, outcome(defer_three, "yes").exception);
	EXPECT_STREQ("3131", trace);
}

static void guard_a_failure(void *unused)
{
	mark_call_guarded(fail_otherwise, NULL, NULL);
}

static void defer_a_guarded_failure(void *unused)
{
	MARK_DEFER(guard_a_failure, NULL);

	parse(9);
}

TEST(exception_handled_inside_a_deferred_call_changes_nothing)
{
	struct mark_occurrence e = outcome(defer_a_guarded_failure, NULL);

	EXPECT_STREQ("line 9", e.message);
}

static void cancel_then_raise(void *unused)
{
	struct mark_deferred record;

	mark_defer_push(&record, note, "ran");
	mark_defer_cancel(&record);
	parse(1);
}

TEST(cancelled_call_does_not_run)
{
	EXPECT_EQ(&parse_error, outcome(cancel_then_raise, NULL).exception);
	EXPECT_STREQ("", trace);
}

static void pop_out_of_order(void)
{
	static struct mark_deferred first, second;

	mark_defer_push(&first, note, "");
	mark_defer_push(&second, note, "");
	mark_defer_pop(&first);
}

static void pop_and_raise(void *record)
{
	mark_defer_pop(record);
	parse(1);
}

static void pop_inside_a_newer_try(void)
{
	static struct mark_deferred record;

	mark_defer_push(&record, note, "");
	outcome(pop_and_raise, &record);
}

TEST(deferred_calls_out_of_order_end_the_program)
{
	EXPECT_TRUE(aborts_with(pop_out_of_order, "inside a newer one"));
	EXPECT_TRUE(aborts_with(pop_inside_a_newer_try, "inside a newer try"));
}

static void raise_unhandled(void)
{
	reraise_through(3, 42);
}

TEST(unhandled_exception_prints_its_first_origin)
{
	char words[256];

	snprintf(words, sizeof(words),
		 "unhandled exception parse_error at %s:%d: line 42\n",
		 __FILE__, raise_line);
	EXPECT_TRUE(aborts_with(raise_unhandled, words));
}

static void announce(const struct mark_occurrence *occurrence)
{
	fprintf(stderr, "heard %s; ", occurrence->message);
}

static void announce_and_raise(const struct mark_occurrence *occurrence)
{
	announce(occurrence);
	fail_otherwise(NULL);
}

TEST(last_chance_runs_once_and_the_program_still_ends)
{
	const char *words =
		"heard line 42; markpool: unhandled exception parse_error";

	EXPECT_TRUE(!mark_set_last_chance(announce));
	EXPECT_TRUE(aborts_with(raise_unhandled, words));
	EXPECT_TRUE(mark_set_last_chance(announce_and_raise) == announce);
	EXPECT_TRUE(aborts_with(
		raise_unhandled,
		"for parse_error\nmarkpool: unhandled exception other_error"));
}

static void exhaust(void *heap)
{
	for (;;)
		mark_alloc((struct mark_heap *)heap, 1);
}

static void exhaust_scratch(void *heap)
{
	while (mark_ss_try_alloc(1))
		;
	exhaust(heap);
}

TEST(raising_needs_no_room_in_any_pool)
{
	static char buffer[16384];
	struct mark_heap *heap = mark_heap_create_in(buffer, sizeof(buffer), 0);

	ASSERT_NE(NULL, heap);
	EXPECT_EQ(&mark_storage_error,
		  outcome(exhaust_scratch, heap).exception);
	EXPECT_EQ(&parse_error, outcome(fail, NULL).exception);
}

TEST_HARNESS_MAIN
