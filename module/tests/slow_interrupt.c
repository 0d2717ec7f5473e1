// SPDX-License-Identifier: GPL-2.0-only
/*
 * For tests: writing a number to the parameter "ms" makes the writer's CPU take a
 * hard interrupt, a moment later, that lasts for so many milliseconds.
 */
#include <linux/hrtimer.h>
#include <linux/ktime.h>
#include <linux/module.h>

#define MAX_MS 1000

static unsigned int length_ms;

static enum hrtimer_restart spin(struct hrtimer *timer)
{
	ktime_t end = ktime_add_ms(ktime_get(), READ_ONCE(length_ms));

	while (ktime_before(ktime_get(), end))
		cpu_relax();
	return HRTIMER_NORESTART;
}

static struct hrtimer timer;

static int start(const char *text, const struct kernel_param *parameter)
{
	int err = param_set_uint_minmax(text, parameter, 1, MAX_MS);

	if (!err)
		hrtimer_start(&timer, NSEC_PER_MSEC,
			      HRTIMER_MODE_REL_PINNED_HARD);
	return err;
}

static const struct kernel_param_ops ms_ops = { .set = start };
module_param_cb(ms, &ms_ops, &length_ms, 0200);

static int __init slow_interrupt_init(void)
{
	hrtimer_init(&timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED_HARD);
	timer.function = spin;
	return 0;
}

static void __exit slow_interrupt_exit(void)
{
	hrtimer_cancel(&timer);
}

module_init(slow_interrupt_init);
module_exit(slow_interrupt_exit);

MODULE_DESCRIPTION("An interrupt that takes long, for markpool's tests");
MODULE_LICENSE("GPL");
