// SPDX-License-Identifier: GPL-2.0-only
/* Samples of where the CPU time goes. */
#include <linux/hash.h>
#include <linux/sched/clock.h>
#include <linux/slab.h>
#include <common/calltree.h>

#include "../compat.h"
#include "../limits.h"
#include "events.h"
#include "record.h"
#include "sampler.h"

struct markpool_sampler {
	struct markpool_events timers;
	/* The time that earlier samplers covered. */
	u64 earlier_ns;
	struct rcu_head rcu;
};

/*
 * Any fixed period can lock to a periodic program's, and see one part of its
 * cycle alone. So each is drawn from 0.5 to 1.5 times the nominal one.
 */
static u64 next_period(u64 nominal, u64 began)
{
	u32 draw = hash_64(began ^ (began * began >> 20), 32);
	u64 took = sched_clock() - began;

	return max(nominal / 2 + (nominal * draw >> 32),
		   min_t(u64, took * MARKPOOL_SAMPLE_SHARE,
			 MARKPOOL_SAMPLE_REST_MAX_NS));
}

static void take_sample(struct perf_event *event, struct perf_sample_data *data,
			struct pt_regs *regs)
{
	struct markpool_profile *profile = markpool_event_profile(event);
	u64 began = sched_clock();
	struct markpool_tree *tree;
	u64 period;
	u32 node;

	if (!profile)
		return;
	tree = profile->trees[MARKPOOL_PART_CPU];
	node = markpool_record_thread(tree, current);
	node = markpool_record_stack(tree, node, profile->map,
				     MARKPOOL_MAX_DEPTH, !user_mode(regs));
	markpool_tree_count(tree, node, 1);
	if (node != MARKPOOL_NO_NODE)
		atomic64_inc(&profile->samples);
	period = next_period(event->attr.sample_period, began);
	/* For sysfs, whose reader must not interrupt the threads to ask. */
	atomic64_add(markpool_event_swap_period(event, period),
		     &profile->cpu_ns);
}

static void sampler_destroy(struct markpool_sampler *sampler)
{
	markpool_events_release(&sampler->timers);
	kfree_rcu(sampler, rcu);
}

/**
 * markpool_sampler_start() - Sample a process's threads, present and future
 * @profile: Its profile, locked.
 * @hz: The rate, from 1 to %MARKPOOL_MAX_HZ.
 * @nodes: The capacity of the tree, if it has yet to be made.
 *
 * Return: -EBUSY, -ENOSPC, or as markpool_events_attach_all().
 */
int markpool_sampler_start(struct markpool_profile *profile, u32 hz, u32 nodes)
{
	struct markpool_sampler *sampler;
	int err;

	if (profile->sampler)
		return -EBUSY;
	err = markpool_profile_add_tree(profile, MARKPOOL_PART_CPU, nodes);
	if (err)
		return err;
	sampler = kzalloc(sizeof(*sampler), GFP_KERNEL_ACCOUNT);
	if (!sampler)
		return -ENOMEM;
	sampler->earlier_ns = atomic64_read(&profile->cpu_ns);
	markpool_events_init(&sampler->timers, profile, take_sample,
			     PERF_COUNT_SW_TASK_CLOCK, NSEC_PER_SEC / hz);
	err = markpool_events_attach_all(&sampler->timers);
	if (err) {
		sampler_destroy(sampler);
		return err;
	}
	profile->sampler = sampler;
	WRITE_ONCE(profile->hz, hz);
	return 0;
}

/* Stops sampling a locked @profile. Returns 0, or -ENOENT if that was off. */
int markpool_sampler_stop(struct markpool_profile *profile)
{
	struct markpool_sampler *sampler = profile->sampler;
	u64 cpu_ns;

	lockdep_assert_held(profile->guard);
	if (!sampler)
		return -ENOENT;
	cpu_ns = markpool_sampler_cpu_ns(profile);
	profile->sampler = NULL;
	sampler_destroy(sampler);
	atomic64_set(&profile->cpu_ns, cpu_ns);
	return 0;
}

/*
 * The CPU time that has been sampled so far, in all the threads of a locked
 * @profile. It interrupts each of them that is running.
 */
u64 markpool_sampler_cpu_ns(struct markpool_profile *profile)
{
	struct markpool_sampler *sampler = profile->sampler;

	lockdep_assert_held(profile->guard);
	if (!sampler)
		return atomic64_read(&profile->cpu_ns);
	return sampler->earlier_ns + markpool_events_total(&sampler->timers);
}
