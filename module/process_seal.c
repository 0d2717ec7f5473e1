// SPDX-License-Identifier: GPL-2.0-only
/*
 * The process seal: pin code, data and stacks. One walk over the mappings only
 * counts, so that a low limit is refused at once and with the right figure. A
 * second, the same but for the pinning, follows it.
 */
#include <linux/markpool.h>
#include <linux/mm.h>
#include <linux/pagemap.h>
#include <linux/sched/signal.h>

#include "charge.h"
#include "pins.h"
#include "process.h"
#include "process_seal.h"
#include "survey.h"

/**
 * struct seal - One call in progress
 * @arg: The request, and its results so far.
 * @survey: The mappings.
 * @old_charge: The charge for the seal that this one replaces.
 * @charge: The charge for this one.
 * @pins: What it holds so far.
 * @pinning: Whether this is the second walk.
 * @bytes_left: How much the second walk expects still to hold.
 * @gap: The latest gap, which may yet grow.
 */
struct seal {
	struct markpool_seal_process *arg;
	struct markpool_survey survey;
	const struct markpool_charge *old_charge;
	struct markpool_charge charge;
	struct markpool_pins pins;
	bool pinning;
	u64 bytes_left;
	struct markpool_gap gap;
};

/* Returns the end of the stack that holds @address, or 0 if it is in none. */
static unsigned long stack_end(unsigned long address)
{
	const struct vm_area_struct *vma;
	unsigned long end = 0;

	mmap_read_lock(current->mm);
	vma = vma_lookup(current->mm, address);
	if (vma && (vma->vm_flags & VM_GROWSDOWN))
		end = vma->vm_end;
	mmap_read_unlock(current->mm);
	return end;
}

static int grow_main_stack(u64 bytes)
{
	unsigned long end = stack_end(current->mm->start_stack);
	unsigned long start;

	bytes = min_t(u64, bytes, rlimit(RLIMIT_STACK)) & ~(u64)(PAGE_SIZE - 1);
	if (!end || !bytes)
		return 0;
	if (bytes >= end || PHYS_PFN(bytes) > totalram_pages())
		return -ENOMEM;

	/* Only a fault grows a stack; pinning does not. */
	start = end - bytes;
	if (!stack_end(start))
		fault_in_readable((const char __user *)start, 1);
	return stack_end(start) ? 0 : -ENOMEM;
}

static int seal_flush_gap(struct seal *seal)
{
	struct markpool_gap __user *gaps = u64_to_user_ptr(seal->arg->gaps);
	u32 index = seal->arg->out_nr_gaps;

	if (!seal->gap.bytes)
		return 0;
	if (index < seal->arg->max_gaps &&
	    copy_to_user(&gaps[index], &seal->gap, sizeof(seal->gap)))
		return -EFAULT;
	seal->arg->out_nr_gaps++;
	seal->gap.bytes = 0;
	return 0;
}

static int seal_skip(struct seal *seal, unsigned long start, unsigned long end,
		     enum markpool_gap_reason reason)
{
	struct markpool_gap *gap = &seal->gap;
	int err = 0;

	if (gap->reason != reason || gap->address + gap->bytes != start)
		err = seal_flush_gap(seal);
	if (!gap->bytes)
		gap->address = start;
	gap->bytes = end - gap->address;
	gap->reason = reason;
	return err;
}

static int seal_charge(struct seal *seal, unsigned long nr_pages)
{
	return markpool_charge_raise(&seal->charge, nr_pages, seal->old_charge,
				     &seal->arg->out_memlock_needed);
}

/* Returns how many bytes from @start it held, or a negative errno. */
static long seal_pin(struct seal *seal, const struct markpool_span *span,
		     unsigned long start, unsigned long end)
{
	long bytes =
		markpool_pins_add(&seal->pins, start, end, span->read_only);
	int err;

	if (bytes < 0)
		return bytes;
	seal->bytes_left -= min_t(u64, bytes, seal->bytes_left);

	/* Part of a large folio costs all of it, which no count foresaw. */
	err = seal_charge(seal, seal->pins.weight);
	if (err == -EDQUOT)
		seal->arg->out_memlock_needed += seal->bytes_left;
	return err ?: bytes;
}

static int seal_hold(struct seal *seal, const struct markpool_span *span,
		     unsigned long start, unsigned long end)
{
	int err = 0;

	while (start < end && !err) {
		long bytes = end - start;

		if (fatal_signal_pending(current))
			return -EINTR;
		if (seal->pinning)
			bytes = seal_pin(seal, span, start, end);

		if (bytes > 0) {
			seal->arg->out_pinned_bytes += bytes;
			if (span->stack)
				seal->arg->out_stack_pinned_bytes += bytes;
			start += bytes;
		} else if (bytes == -EFAULT) {
			err = seal_skip(seal, start, start + PAGE_SIZE,
					MARKPOOL_GAP_REFUSED);
			start += PAGE_SIZE;
		} else {
			err = bytes;
		}
		cond_resched();
	}
	return err;
}

static bool is_resident(unsigned long address)
{
	struct page *page;

	if (get_user_pages_fast_only(address, 1, 0, &page) != 1)
		return false;
	put_page(page);
	return true;
}

/* Of the deep part of a stack, holds what the thread has used before. */
static int seal_hold_resident(struct seal *seal,
			      const struct markpool_span *span)
{
	int err = 0;

	for (unsigned long at = span->start; at < span->needed_from && !err;
	     at += PAGE_SIZE) {
		if (fatal_signal_pending(current))
			return -EINTR;
		if (is_resident(at))
			err = seal_hold(seal, span, at, at + PAGE_SIZE);
		else
			err = seal_skip(seal, at, at + PAGE_SIZE,
					MARKPOOL_GAP_STACK);
		cond_resched();
	}
	return err;
}

static int seal_span(struct seal *seal, const struct markpool_span *span)
{
	if (span->gap)
		return seal_skip(seal, span->start, span->end, span->gap);
	if (span->stack) {
		seal->arg->out_nr_stacks++;
		seal->arg->out_stack_bytes += span->end - span->start;
	}
	return seal_hold_resident(seal, span) ?:
		       seal_hold(seal, span, span->needed_from, span->end);
}

static int seal_walk(struct seal *seal)
{
	int err = 0;

	memset_after(seal->arg, 0, max_gaps);
	for (unsigned int i = 0; i < seal->survey.nr_spans && !err; i++)
		err = seal_span(seal, &seal->survey.spans[i]) ?:
			      seal_flush_gap(seal);
	return err;
}

/* Counts, and unless this is a dry run goes on to charge and to pin. */
static int seal_prepare(struct seal *seal)
{
	struct markpool_seal_process *arg = seal->arg;
	unsigned long nr_pages;
	int err;

	err = seal_walk(seal);
	if (err)
		return err;
	nr_pages = PHYS_PFN(arg->out_pinned_bytes);

	if (!(arg->flags & MARKPOOL_SEAL_PROCESS_DRY_RUN)) {
		err = seal_charge(seal, nr_pages);
		if (err)
			return err;
		seal->bytes_left = arg->out_pinned_bytes;
		seal->pinning = true;
		err = seal_walk(seal);
		if (err)
			return err;
		nr_pages = seal->charge.nr_pages;
	}
	arg->out_memlock_needed = markpool_charge_needed(
		&seal->charge, nr_pages, seal->old_charge);
	return 0;
}

/* Leaves the process's old charge in @seal, to be destroyed. */
static void seal_publish(struct seal *seal, struct markpool_process *process)
{
	markpool_charge_lower(&seal->charge, seal->pins.weight);
	markpool_process_count_pins(process, seal->pins.nr_pages -
						     process->pins.nr_pages);
	markpool_pins_move(&process->pins, &seal->pins);
	swap(process->charge, seal->charge);
	WRITE_ONCE(process->sealed, true);
}

static int seal_process(struct markpool_call *call,
			struct markpool_process *process)
{
	struct seal seal = { .arg = call->arg, .old_charge = &process->charge };
	int err;

	err = markpool_survey_create(&seal.survey,
				     seal.arg->thread_stack_bytes);
	if (err)
		return err;
	markpool_charge_init(&seal.charge);
	markpool_pins_init(&seal.pins);

	err = seal_prepare(&seal);
	err = err ? markpool_call_fail(call, err) : markpool_call_reply(call);
	if (!err && seal.pinning)
		seal_publish(&seal, process);

	markpool_pins_clear(&seal.pins);
	markpool_charge_destroy(&seal.charge);
	markpool_survey_destroy(&seal.survey);
	return err;
}

int markpool_ioctl_seal_process(struct markpool_call *call)
{
	const struct markpool_seal_process *arg = call->arg;
	struct markpool_process *process;
	int err;

	if (arg->flags & ~MARKPOOL_SEAL_PROCESS_DRY_RUN)
		return -EOPNOTSUPP;
	if (arg->gaps > ULONG_MAX)
		return -EFAULT;
	err = grow_main_stack(arg->main_stack_bytes);
	if (err)
		return err;

	process = markpool_process_lock();
	if (IS_ERR(process))
		return PTR_ERR(process);
	err = seal_process(call, process);
	markpool_process_unlock(process);
	return err;
}
