// SPDX-License-Identifier: GPL-2.0-only
/*
 * Signalling a thread from its fault's handler, before it runs on.
 *
 * On PREEMPT_RT a handler cannot take the lock that guards signals, and an
 * irq_work would wait behind the very thread that it is to stop. Task work is
 * the cure, but task_work_add() is not exported. The last fput() of a file is:
 * it has the caller run the file's release() on its way back to user space.
 */
#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/module.h>
#include <linux/sched/signal.h>

#include "abort.h"

static int signal_release(struct inode *inode, struct file *file)
{
	int number = (long)file->private_data;

	if (number)
		send_sig(number, current, 1);
	return 0;
}

static const struct file_operations signal_fops = {
	.owner = THIS_MODULE,
	.release = signal_release,
};

/*
 * Makes the files that are missing. Once handlers can run, only the refill work
 * calls this. Returns 0, -ENOMEM or -ENFILE.
 */
int markpool_aborts_fill(struct markpool_aborts *aborts)
{
	for (int i = 0; i < MARKPOOL_ABORTS_AT_ONCE; i++) {
		struct file *file;

		if (READ_ONCE(aborts->files[i]))
			continue;
		file = anon_inode_getfile("[markpool-abort]", &signal_fops,
					  NULL, O_RDONLY);
		if (IS_ERR(file))
			return PTR_ERR(file);
		/* Pairs with the exchange in markpool_aborts_send(). */
		smp_store_release(&aborts->files[i], file);
	}
	return 0;
}

static void aborts_refill(struct work_struct *work)
{
	markpool_aborts_fill(
		container_of(work, struct markpool_aborts, refill));
}

void markpool_aborts_init(struct markpool_aborts *aborts)
{
	INIT_WORK(&aborts->refill, aborts_refill);
}

/**
 * markpool_aborts_send() - Signal the current thread before it runs on
 * @aborts: The state.
 * @number: The signal. If too many are on their way already, it is not sent.
 *
 * Context: A task with interrupts off, but not under a run queue's lock.
 */
void markpool_aborts_send(struct markpool_aborts *aborts, int number)
{
	for (int i = 0; i < MARKPOOL_ABORTS_AT_ONCE; i++) {
		struct file *file = xchg(&aborts->files[i], NULL);

		if (file) {
			file->private_data = (void *)(long)number;
			fput(file);
			break;
		}
	}
	queue_work(system_unbound_wq, &aborts->refill);
}

/* Frees the files that were not used. No handler may be using @aborts. */
void markpool_aborts_destroy(struct markpool_aborts *aborts)
{
	cancel_work_sync(&aborts->refill);
	for (int i = 0; i < MARKPOOL_ABORTS_AT_ONCE; i++) {
		struct file *file = xchg(&aborts->files[i], NULL);

		if (file)
			fput(file);
	}
}
