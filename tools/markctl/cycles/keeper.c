// SPDX-License-Identifier: MIT
/* Groups a loop's overruns by their cause, and keeps the worst of each whole. */
#include "cycles/keeper.h"

#include "cycles/parts.h"
#include "cycles/timeline.h"

/* Beyond this many groups, only the kind of their cause tells overruns apart. */
#define MAX_GROUPS 16

/* Of a loop with no overrun. */
#define LONGEST_KEPT 3

#define MAX_SPANS 4096

/* A cycle's tracks go on for a part of its length on each side. */
#define MARGIN_SHARE 8

struct group {
	struct markpool_activity who; /* its signal is the verdict's */
	struct span lead;
	struct cycle worst;
};

struct keeper {
	const struct cycles_host *host;
	struct catalog *catalog;
	const struct history *history;
	GArray *groups;
	GArray *longest; /* of struct cycle, longest first */
};

static void group_clear(void *group)
{
	cycle_clear(&((struct group *)group)->worst);
}

struct keeper *keeper_new(const struct cycles_host *host,
			  struct catalog *catalog,
			  const struct history *history)
{
	struct keeper *keeper = g_new0(struct keeper, 1);

	keeper->host = host;
	keeper->catalog = catalog;
	keeper->history = history;
	keeper->groups = g_array_new(false, false, sizeof(struct group));
	g_array_set_clear_func(keeper->groups, group_clear);
	keeper->longest = g_array_new(false, false, sizeof(struct cycle));
	g_array_set_clear_func(keeper->longest, (GDestroyNotify)cycle_clear);
	return keeper;
}

void keeper_free(struct keeper *keeper)
{
	g_array_unref(keeper->groups);
	g_array_unref(keeper->longest);
	g_free(keeper);
}

static uint64_t wall_time(uint64_t ns)
{
	struct timespec wall, now;

	clock_gettime(CLOCK_REALTIME, &wall);
	clock_gettime(CLOCK_MONOTONIC, &now);
	return ns - run_clock.offset_ns +
	       (wall.tv_sec - now.tv_sec) * 1000000000 + wall.tv_nsec -
	       now.tv_nsec;
}

/* Fills in as much of @cycle as every overrun needs. */
static void explain(const struct keeper *keeper, struct cycle *cycle,
		    const struct lap *lap, const struct verdict_on_lap *verdict)
{
	cycle->wall_ns = wall_time(lap->start_ns);
	cycle->start_ns =
		lap->start_ns - MIN(keeper->host->start_ns, lap->start_ns);
	cycle->latency_ns = lap->run_ns - lap->start_ns;
	cycle->length_ns = lap->end_ns - lap->start_ns;
	cycle->periods = verdict->periods;
	cycle->unfinished = lap->unfinished;
	timeline_of_lap(cycle->timeline, keeper->history, keeper->catalog, lap);
	parts_add_up(cycle->parts, cycle->timeline);
	cycle->lead = parts_lead(cycle->parts, verdict->usual_ns);
}

static void rebase(GArray **spans, uint64_t origin_ns)
{
	GArray *all = *spans;

	/* A copy, as an array never gives memory back. */
	*spans = g_array_append_vals(g_array_new(false, true,
						 sizeof(struct span)),
				     all->data, MIN(all->len, MAX_SPANS));
	g_array_unref(all);
	for_each_item(struct span, span, *spans)
		span->start_ns -= origin_ns;
}

/* Adds the rest, for one that is kept. */
static void complete(const struct keeper *keeper, struct cycle *cycle,
		     const struct lap *lap)
{
	uint64_t margin = MIN(cycle->length_ns / MARGIN_SHARE, cycle->start_ns);

	cycle->view_start_ns = cycle->start_ns - margin;
	parts_place(cycle->parts, keeper->history, keeper->catalog,
		    lap->start_ns, lap->end_ns);
	timeline_of_cpus(cycle->cpus, keeper->history, keeper->catalog,
			 lap->start_ns - margin, lap->end_ns + margin);
	rebase(&cycle->timeline, lap->start_ns - margin);
	rebase(&cycle->cpus, lap->start_ns - margin);
}

static void add_samples(const struct keeper *keeper, struct cycle *cycle,
			const struct lap *lap)
{
	hot_spots_add(cycle->hot_spots, keeper->history, keeper->catalog,
		      lap->who.task.tid, lap->start_ns, lap->end_ns,
		      ROOM_FOR_SAMPLES);
}

static bool offer_long(struct keeper *keeper, const struct lap *lap,
		       const struct verdict_on_lap *verdict)
{
	GArray *longest = keeper->longest;
	guint at = longest->len;
	struct cycle cycle;

	while (at && g_array_index(longest, struct cycle, at - 1).length_ns <
			     lap->end_ns - lap->start_ns)
		at--;
	if (at == LONGEST_KEPT || lap->end_ns == lap->start_ns)
		return false;
	cycle = cycle_new();
	explain(keeper, &cycle, lap, verdict);
	complete(keeper, &cycle, lap);
	add_samples(keeper, &cycle, lap);
	g_array_insert_val(longest, at, cycle);
	g_array_set_size(longest, MIN(longest->len, LONGEST_KEPT));
	return true;
}

/* Tasks go by their names, as a cron job or a worker has a new id each time. */
static bool is_same_cause(const struct span *a, const struct span *b)
{
	return a->other.name == b->other.name && a->what == b->what &&
	       (a->stack == b->stack ||
		(a->cause != CAUSE_LOCK && a->cause != CAUSE_BLOCKED &&
		 a->cause != CAUSE_FAULTS));
}

static struct group *find_group(struct keeper *keeper, const struct span *lead,
				const struct markpool_activity *who)
{
	struct group *of_kind = NULL;
	struct group fresh;

	for_each_item(struct group, group, keeper->groups) {
		if (group->lead.cause != lead->cause ||
		    group->who.signal != who->signal ||
		    (who->signal && group->who.process != who->process))
			continue;
		if (is_same_cause(&group->lead, lead))
			return group;
		of_kind = group;
	}
	if (of_kind && keeper->groups->len >= MAX_GROUPS)
		return of_kind;
	fresh = (struct group){ *who, *lead, cycle_new() };
	g_array_append_val(keeper->groups, fresh);
	return &g_array_index(keeper->groups, struct group,
			      keeper->groups->len - 1);
}

static bool offer_overrun(struct keeper *keeper, const struct lap *lap,
			  const struct verdict_on_lap *verdict)
{
	struct markpool_activity who = lap->who;
	struct cycle cycle = cycle_new(), *worst;

	explain(keeper, &cycle, lap, verdict);
	/* A program that lives through signal after signal must not fill memory. */
	who.signal = keeper->groups->len < 4 * MAX_GROUPS ? verdict->signal : 0;
	worst = &find_group(keeper,
			    &g_array_index(cycle.parts, struct span,
					   cycle.lead),
			    &who)
			 ->worst;
	worst->overruns++;
	worst->first_wall_ns = worst->first_wall_ns ?: cycle.wall_ns;
	worst->last_wall_ns = cycle.wall_ns;
	add_samples(keeper, worst, lap);
	if (cycle.length_ns > worst->length_ns) {
		struct cycle last = *worst;

		complete(keeper, &cycle, lap);
		*worst = cycle;
		worst->overruns = last.overruns;
		worst->first_wall_ns = last.first_wall_ns;
		worst->last_wall_ns = last.last_wall_ns;
		worst->hot_spots = last.hot_spots;
		last.hot_spots = cycle.hot_spots;
		cycle = last;
	}
	cycle_clear(&cycle);
	return worst->overruns == 1;
}

bool keeper_offer(struct keeper *keeper, const struct lap *lap,
		  const struct verdict_on_lap *verdict)
{
	return verdict->overran ? offer_overrun(keeper, lap, verdict) :
				  offer_long(keeper, lap, verdict);
}

static int compare_lengths(const void *a, const void *b)
{
	return compare(((const struct cycle *)b)->length_ns,
		       ((const struct cycle *)a)->length_ns);
}

static void hand_over(GArray *kept, struct cycle *cycle)
{
	hot_spots_rank(cycle->hot_spots);
	g_array_append_vals(kept, cycle, 1);
	*cycle = cycle_new();
}

uint64_t keeper_close(struct keeper *keeper, GArray *kept)
{
	uint64_t unexcused = 0;

	for_each_item(struct group, group, keeper->groups) {
		if (group->who.signal &&
		    keeper->host->is_shutdown(keeper->host, &group->who))
			continue;
		unexcused += group->who.signal ? group->worst.overruns : 0;
		hand_over(kept, &group->worst);
	}
	g_array_sort(kept, compare_lengths);
	if (!kept->len)
		for_each_item(struct cycle, cycle, keeper->longest)
			hand_over(kept, cycle);
	return unexcused;
}
