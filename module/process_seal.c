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
#include "extents.h"
#include "pins.h"
#include "process.h"
#include "process_seal.h"
#include "shared_lock.h"
#include "target.h"
#include "vma_snapshot.h"

#define FLAGS_ALL \
	(MARKPOOL_SEAL_PROCESS_DRY_RUN | MARKPOOL_SEAL_PROCESS_LOCK_SHARED)

/**
 * struct seal - One call in progress
 * @arg: The request, and its results so far.
 * @snapshot: The mappings.
 * @excluded: A copy of the ranges to leave out.
 * @stacks: A copy of the ranges that are stacks.
 * @nr_to_lock: The pages of the shared mappings that are yet to be locked.
 * @old_charge: The charge for the seal that this one replaces.
 * @charge: The charge for this one.
 * @pins: What it holds so far.
 * @pinning: Whether this is the second walk.
 * @bytes_left: How much the second walk expects still to hold.
 * @gap: The latest gap, which may yet grow.
 */
struct seal {
	struct markpool_seal_process *arg;
	struct markpool_vma_snapshot snapshot;
	struct markpool_extents excluded;
	struct markpool_extents stacks;
	unsigned long nr_to_lock;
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
	long bytes = markpool_pins_add(&seal->pins, seal->snapshot.mm, start,
				       end, span->read_only);
	int err;

	if (bytes < 0)
		return bytes;
	seal->bytes_left -= min_t(u64, bytes, seal->bytes_left);

	/* A large folio is charged whole, which the first walk cannot foresee. */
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
			/*
			 * In a stack, such a page is a guard from
			 * MADV_GUARD_INSTALL.
			 */
			err = seal_skip(seal, start, start + PAGE_SIZE,
					span->stack ? MARKPOOL_GAP_NO_ACCESS :
						      MARKPOOL_GAP_REFUSED);
			start += PAGE_SIZE;
		} else {
			err = bytes;
		}
		cond_resched();
	}
	return err;
}

/* Holds part of a span. Of the deep part of a stack, only what has been used. */
static int seal_part(struct seal *seal, const struct markpool_span *span,
		     unsigned long start, unsigned long end)
{
	unsigned long needed_from = clamp(span->needed_from, start, end);
	int err = 0;

	if (seal->pinning)
		err = markpool_span_keep_small(seal->snapshot.mm, span);
	for (unsigned long at = start; at < needed_from && !err;
	     at += PAGE_SIZE) {
		if (fatal_signal_pending(current))
			return -EINTR;
		if (markpool_page_is_resident(seal->snapshot.mm, at))
			err = seal_hold(seal, span, at, at + PAGE_SIZE);
		else
			err = seal_skip(seal, at, at + PAGE_SIZE,
					MARKPOOL_GAP_STACK);
		cond_resched();
	}
	return err ?: seal_hold(seal, span, needed_from, end);
}

/* Locks a shared span, or in the first walk counts what that would add. */
static int seal_shared(struct seal *seal, const struct markpool_span *span)
{
	struct mm_struct *mm = seal->snapshot.mm;
	unsigned long end = span->end;
	long nr_pages;

	if (!(seal->arg->flags & MARKPOOL_SEAL_PROCESS_LOCK_SHARED) ||
	    markpool_extents_cut(&seal->excluded, span->start, &end) ||
	    end != span->end)
		return 0;
	if (seal->pinning)
		return markpool_shared_lock(mm, span->start, end,
					    &seal->arg->out_memlock_needed);
	nr_pages = markpool_shared_count(mm, span->start, end);
	if (nr_pages < 0)
		return nr_pages;
	seal->nr_to_lock += nr_pages;
	return 0;
}

static int seal_span(struct seal *seal, const struct markpool_span *span)
{
	unsigned long at, end;
	int err = 0;

	if (span->gap == MARKPOOL_GAP_SHARED)
		err = seal_shared(seal, span);
	if (span->gap)
		return err   ?:
			       seal_skip(seal, span->start, span->end,
					 span->gap);
	if (span->stack) {
		seal->arg->out_nr_stacks++;
		seal->arg->out_stack_bytes += span->end - span->start;
	}

	for (at = span->start; at < span->end && !err; at = end) {
		end = span->end;
		if (markpool_extents_cut(&seal->excluded, at, &end))
			err = seal_skip(seal, at, end, MARKPOOL_GAP_EXCLUDED);
		else
			err = seal_part(seal, span, at, end);
	}
	return err;
}

static int seal_walk(struct seal *seal)
{
	struct markpool_seal_process *arg = seal->arg;
	int err = 0;

	arg->out_nr_gaps = 0;
	arg->out_pinned_bytes = 0;
	arg->out_stack_bytes = 0;
	arg->out_stack_pinned_bytes = 0;
	arg->out_nr_stacks = 0;
	arg->out_reserved = 0;
	arg->out_memlock_needed = 0;
	for (unsigned int i = 0; i < seal->snapshot.nr_spans && !err; i++) {
		err = seal_span(seal, &seal->snapshot.spans[i]) ?:
			      seal_flush_gap(seal);
		cond_resched();
	}
	return err;
}

/* Counts, and unless this is a dry run goes on to charge and to pin. */
static int seal_prepare(struct seal *seal)
{
	struct markpool_seal_process *arg = seal->arg;
	unsigned long nr_pages;
	u64 locked;
	int err;

	err = seal_walk(seal);
	if (err)
		return err;
	nr_pages = PHYS_PFN(arg->out_pinned_bytes);
	locked = markpool_shared_needed(seal->snapshot.mm, seal->nr_to_lock);

	if (!(arg->flags & MARKPOOL_SEAL_PROCESS_DRY_RUN)) {
		seal->bytes_left = arg->out_pinned_bytes;
		seal->pinning = true;
		err = seal_charge(seal, nr_pages)	    ?:
			      markpool_shared_admit(locked) ?:
							      seal_walk(seal);
		nr_pages = seal->charge.nr_pages;
	}
	if (!err)
		arg->out_memlock_needed = markpool_charge_needed(
			&seal->charge, nr_pages, seal->old_charge);
	/* Pins and locks are counted apart, each against the whole limit. */
	arg->out_memlock_needed = max(arg->out_memlock_needed, locked);
	return err;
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

/* Seals the locked @process. @old_charge goes if this succeeds. */
static int seal_process(struct markpool_call *call,
			struct markpool_process *process,
			const struct markpool_charge *old_charge)
{
	struct markpool_seal_process *arg = call->arg;
	struct seal seal = { .arg = arg, .old_charge = old_charge };
	int err;

	err = markpool_extents_create(&seal.excluded, arg->excluded,
				      arg->nr_excluded);
	if (err)
		return err;
	err = markpool_extents_create(&seal.stacks, arg->stacks,
				      arg->nr_stacks);
	if (err)
		goto out_destroy_excluded;
	err = markpool_vma_snapshot_create(&seal.snapshot, process->mm,
					   process->pid, &seal.stacks,
					   arg->thread_stack_bytes);
	if (err)
		goto out_destroy_stacks;
	markpool_charge_init(&seal.charge);
	markpool_pins_init(&seal.pins);

	arg->out_pool_bytes = PFN_PHYS(atomic_long_read(&process->nr_pinned) -
				       process->pins.nr_pages);
	err = seal_prepare(&seal);
	err = err ? markpool_call_fail(call, err) : markpool_call_reply(call);
	if (!err && seal.pinning)
		seal_publish(&seal, process);

	markpool_pins_clear(&seal.pins);
	markpool_charge_destroy(&seal.charge);
	markpool_vma_snapshot_destroy(&seal.snapshot);
out_destroy_stacks:
	markpool_extents_destroy(&seal.stacks);
out_destroy_excluded:
	markpool_extents_destroy(&seal.excluded);
	return err;
}

static int seal_caller(struct markpool_call *call)
{
	const struct markpool_seal_process *arg = call->arg;
	struct markpool_process *process;
	int err;

	err = grow_main_stack(arg->main_stack_bytes);
	if (err)
		return err;
	process = markpool_process_lock();
	if (IS_ERR(process))
		return PTR_ERR(process);
	err = seal_process(call, process, &process->charge);
	markpool_process_unlock(process);
	return err;
}

/* The target's lock is all that an unlisted process needs. */
static int seal_unlisted(struct markpool_call *call, struct task_struct *thread)
{
	struct markpool_target *target = call->target;
	struct markpool_process *process = target->process;
	int err;

	if (!process)
		process = markpool_process_create_unlisted(thread, target->mm);
	if (IS_ERR(process))
		return PTR_ERR(process);
	err = seal_process(call, process, &process->charge);
	if (process->sealed)
		target->process = process;
	else
		markpool_process_destroy_unlisted(process);
	return err;
}

/* Unlocks @process, whose new seal also replaces one from before it was live. */
static int seal_live(struct markpool_call *call,
		     struct markpool_process *process)
{
	const struct markpool_seal_process *arg = call->arg;
	struct markpool_process *unlisted = call->target->process;
	int err;

	err = seal_process(call, process,
			   unlisted && !process->sealed ? &unlisted->charge :
							  &process->charge);
	markpool_process_unlock(process);
	if (!err && unlisted && !(arg->flags & MARKPOOL_SEAL_PROCESS_DRY_RUN)) {
		call->target->process = NULL;
		markpool_process_destroy_unlisted(unlisted);
	}
	return err;
}

static int seal_target(struct markpool_call *call)
{
	struct task_struct *thread = markpool_target_lock(call->target);
	struct markpool_process *process;
	int err;

	if (IS_ERR(thread))
		return PTR_ERR(thread);
	process = markpool_process_lock_live(call->target->mm);
	if (IS_ERR(process))
		err = PTR_ERR(process);
	else if (process)
		err = seal_live(call, process);
	else
		err = seal_unlisted(call, thread);
	markpool_target_unlock(call->target, thread);
	return err;
}

int markpool_ioctl_seal_process(struct markpool_call *call)
{
	const struct markpool_seal_process *arg = call->arg;

	if ((arg->flags & ~FLAGS_ALL) || arg->reserved || arg->reserved2)
		return -EOPNOTSUPP;
	if (arg->gaps > ULONG_MAX)
		return -EFAULT;
	return call->target ? seal_target(call) : seal_caller(call);
}
