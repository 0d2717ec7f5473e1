// SPDX-License-Identifier: GPL-2.0-only
/*
 * What tells a recorder of interrupts and page faults.
 *
 * An interrupt that finds a recorded thread running also takes a sample of its
 * stack. So samples need no timer of their own, which would cost every cycle.
 */
#include <linux/ktime.h>
#include <linux/uaccess.h>
#include <asm/irq_regs.h>

#include "../limits.h"
#include "interrupts.h"
#include "scheduling.h"
#include "sensors.h"
#include "track.h"

/* Faults that follow each other more closely than this share an entry. */
#define FAULT_GAP_NS (50 * NSEC_PER_USEC)

/* This much of the gap between two faults is the kernel's exit and entry. */
#define FAULT_OVERHEAD_NS NSEC_PER_USEC

/**
 * struct cpu_state - What is under way on one CPU
 * @entered_ns: When the present interrupt began, or 0: a soft one, and a hard one.
 * @sampled_ns: When it last took a sample.
 * @faulter: The member whose fault was the last thing to happen here, or NULL. It
 *	is only ever compared.
 * @faulted_ns: When that fault ended.
 * @faults: Those of its faults that have yet to be written.
 */
struct cpu_state {
	u64 entered_ns[2];
	u64 sampled_ns;
	const struct markpool_member *faulter;
	u64 faulted_ns;
	struct markpool_spell faults;
};

static DEFINE_PER_CPU(struct cpu_state, cpu_state);

/* The current task's entry, if it is a member whose monitor has a recorder. */
static struct markpool_member *recorded_member(void)
{
	struct markpool_member *member;

	if (likely(!markpool_may_be_member(current)))
		return NULL;
	member = markpool_current_member();
	return markpool_recorder_of(member) ? member : NULL;
}

/* Notes when the current thread's page fault began. Call it under RCU. */
void markpool_record_fault_start(void)
{
	struct markpool_member *member = recorded_member();

	if (member)
		member->track.fault_ns = ktime_get_ns();
}

/*
 * Writes the page faults that are being added up for the current thread, whose
 * entry is @member. Its monitor has a recorder, and interrupts are off.
 */
void markpool_record_faults_end(const struct markpool_member *member)
{
	struct cpu_state *cpu = this_cpu_ptr(&cpu_state);

	if (cpu->faulter == member && cpu->faults.count) {
		struct markpool_entry entry = { .kind = MARKPOOL_ENTRY_FAULTS,
						.ns = ktime_get_ns(),
						.spell = cpu->faults };

		markpool_recorder_write(markpool_recorder_of(member), &entry);
	}
	cpu->faulter = NULL;
}

/**
 * markpool_record_fault() - Record a page fault that has been served
 * @sensing: The event. The thread's monitor has a recorder.
 * @in_kernel: Whether a system call took the fault.
 *
 * The first of a run of faults has an entry and a stack, and the rest are added up.
 */
void markpool_record_fault(struct markpool_sensing *sensing, bool in_kernel)
{
	struct markpool_entry entry = { .kind = MARKPOOL_ENTRY_FAULTS };
	struct cpu_state *cpu = this_cpu_ptr(&cpu_state);
	struct markpool_member *member = sensing->member;
	u64 start = member->track.fault_ns, gap = start - cpu->faulted_ns;

	member->track.fault_ns = 0;
	/*
	 * A fault's phase can be warm-up after its thread's has ended, so take
	 * the phase that a sleep would have.
	 */
	sensing->event.kind = MARKPOOL_EVENT_BLOCK;
	sensing->event.phase =
		markpool_event_phase(&sensing->event, sensing->now);
	if (!start || !markpool_track_update(sensing) || member->track.early)
		return;
	if (cpu->faulter == member && gap < FAULT_GAP_NS) {
		start -= min_t(u64, gap, FAULT_OVERHEAD_NS);
		if (!cpu->faults.count++)
			cpu->faults.start_ns = start;
		cpu->faulted_ns = ktime_get_ns();
		cpu->faults.ns += cpu->faulted_ns - start;
		return;
	}
	markpool_record_faults_end(member);
	cpu->faulter = member;
	cpu->faulted_ns = ktime_get_ns();
	cpu->faults = (struct markpool_spell){
		.tid = markpool_recorder_tid(sensing->monitor->recorder,
					     current),
	};
	entry.ns = cpu->faulted_ns;
	entry.spell = (struct markpool_spell){ .tid = cpu->faults.tid,
					       .count = 1,
					       .start_ns = start,
					       .ns = entry.ns - start };
	markpool_track_write(sensing, &entry, in_kernel);
}

/* Takes a sample of the current thread if one is due. True if it is recorded. */
static noinline bool visit(struct markpool_member *member, bool hard)
{
	struct markpool_entry entry = { .kind = MARKPOOL_ENTRY_SAMPLE };
	struct cpu_state *cpu = this_cpu_ptr(&cpu_state);
	const struct pt_regs *regs = get_irq_regs();
	struct markpool_sensing sensing;
	bool recorded;

	markpool_record_faults_end(member);
	if (!hard || !markpool_may_sense(member) || markpool_is_dying())
		return markpool_track_is_on(member);
	pagefault_disable();
	markpool_sensing_begin(&sensing, member, MARKPOOL_EVENT_BLOCK);
	/* Nothing else finds the silent faults of a thread that never sleeps. */
	if (markpool_has_selector(member) && regs &&
	    user_mode((struct pt_regs *)regs))
		markpool_sense_populated(&sensing);
	recorded = markpool_track_update(&sensing);
	if (recorded && !sensing.bypass && !member->track.early &&
	    sensing.now - cpu->sampled_ns >= MARKPOOL_SAMPLE_GAP_NS) {
		cpu->sampled_ns = sensing.now;
		markpool_track_describe(&sensing, &entry);
		markpool_track_write(
			&sensing, &entry,
			regs && !user_mode((struct pt_regs *)regs));
	}
	pagefault_enable();
	return recorded;
}

static void enter(bool hard)
{
	if (this_cpu_read(markpool_cpu_recorders))
		this_cpu_write(cpu_state.entered_ns[hard], ktime_get_ns());
}

static noinline void write_interrupt(unsigned long recorders,
				     const struct markpool_member *victim,
				     const char *name, u64 start, u64 now)
{
	struct markpool_entry entry = {
		.kind = MARKPOOL_ENTRY_INTERRUPT,
		.ns = now,
		.spell = { .count = 1, .start_ns = start, .ns = now - start },
	};

	strscpy(entry.spell.name, name ?: "irq", sizeof(entry.spell.name));
	for (; recorders; recorders &= recorders - 1) {
		const struct markpool_recorder_state *recorder =
			markpool_recorder_at(__ffs(recorders));

		if (!recorder)
			continue;
		entry.spell.tid =
			markpool_recorder_of(victim) == recorder ?
				markpool_recorder_tid(recorder, current) :
				0;
		markpool_recorder_write(recorder, &entry);
	}
}

/*
 * Records the end of an interrupt. A long one is recorded whoever was running,
 * as it may delay a wake-up.
 */
static void leave(bool hard, const char *name)
{
	unsigned long present = __this_cpu_read(markpool_cpu_recorders);
	u64 start = __this_cpu_read(cpu_state.entered_ns[hard]), now;
	struct markpool_member *victim;

	lockdep_assert_irqs_disabled();
	if (!start)
		return;
	__this_cpu_write(cpu_state.entered_ns[hard], 0);
	victim = recorded_member();
	if (victim && !visit(victim, hard))
		victim = NULL;
	now = ktime_get_ns();
	if (now - start >= MARKPOOL_LONG_INTERRUPT_NS)
		write_interrupt(present, victim, name, start, now);
	else if (victim)
		write_interrupt(BIT(markpool_recorder_of(victim)->index),
				victim, name, start, now);
	if (hard && !need_resched())
		markpool_record_choice(present);
}

/* A driver may run its handlers with interrupts on, in a thread. */
static void leave_safely(bool hard, const char *name)
{
	unsigned long flags;

	local_irq_save(flags);
	leave(hard, name);
	local_irq_restore(flags);
}

void markpool_record_irq(void *unused, int irq, struct irqaction *action)
{
	enter(true);
}

void markpool_record_irq_end(void *unused, int irq, struct irqaction *action,
			     int result)
{
	leave_safely(true, action->name);
}

/* On PREEMPT_RT soft interrupts run in threads, which are recorded as such. */
void markpool_record_softirq(void *unused, unsigned int number)
{
	if (!IS_ENABLED(CONFIG_PREEMPT_RT))
		enter(false);
}

void markpool_record_softirq_end(void *unused, unsigned int number)
{
	static const char *const names[NR_SOFTIRQS] = {
		[HI_SOFTIRQ] = "softirq HI",
		[TIMER_SOFTIRQ] = "softirq TIMER",
		[NET_TX_SOFTIRQ] = "softirq NET_TX",
		[NET_RX_SOFTIRQ] = "softirq NET_RX",
		[BLOCK_SOFTIRQ] = "softirq BLOCK",
		[IRQ_POLL_SOFTIRQ] = "softirq IRQ_POLL",
		[TASKLET_SOFTIRQ] = "softirq TASKLET",
		[SCHED_SOFTIRQ] = "softirq SCHED",
		[HRTIMER_SOFTIRQ] = "softirq HRTIMER",
		[RCU_SOFTIRQ] = "softirq RCU",
	};

	if (!IS_ENABLED(CONFIG_PREEMPT_RT))
		leave_safely(false, names[number % NR_SOFTIRQS]);
}

/* x86 has its timer and its calls between CPUs outside the table of interrupts. */
void markpool_record_vector(void *unused, int vector)
{
	enter(true);
}

void markpool_record_vector_end(void *name, int vector)
{
	leave(true, name);
}
