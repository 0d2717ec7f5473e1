// SPDX-License-Identifier: GPL-2.0-only
/* The profiler's ioctls. uapi/linux/markpool_profile.h has their contracts. */
#include <linux/log2.h>
#include <linux/sched/signal.h>
#include <linux/sched/task.h>

#include "../limits.h"
#include "ioctl.h"
#include "lifetime.h"
#include "objects.h"
#include "sampler.h"
#include "watch.h"

static_assert(sizeof(struct markpool_node) == 16);
static_assert(sizeof(struct markpool_object) == 64);
static_assert(sizeof(struct markpool_row) == 12);
static_assert(sizeof(struct markpool_profile_header) == 80);

int markpool_ioctl_profile_start(struct markpool_call *call)
{
	const struct markpool_profile_start *start = call->arg;
	u32 nodes = start->nodes ?: MARKPOOL_CPU_NODES;
	struct markpool_profile *profile;
	int err;

	if (start->reserved)
		return -EOPNOTSUPP;
	if (!start->hz || start->hz > MARKPOOL_MAX_HZ ||
	    !is_power_of_2(nodes) || nodes < MARKPOOL_MIN_NODES ||
	    nodes > MARKPOOL_MAX_NODES)
		return -EINVAL;
	profile = markpool_profile_lock(call->target, true);
	if (IS_ERR(profile))
		return PTR_ERR(profile);
	err = markpool_sampler_start(profile, start->hz, nodes);
	markpool_profile_unlock(profile);
	return err;
}

int markpool_ioctl_profile_stop(struct markpool_call *call)
{
	const struct markpool_profile_stop *stop = call->arg;
	struct markpool_profile *profile;
	int err;

	if (stop->reserved)
		return -EOPNOTSUPP;
	profile = markpool_profile_lock(call->target, false);
	if (IS_ERR(profile))
		return PTR_ERR(profile);
	err = markpool_sampler_stop(profile);
	markpool_profile_unlock(profile);
	return err;
}

static int copy_profile(struct markpool_profile *profile,
			struct markpool_profile_read *read)
{
	struct markpool_profile_header header = {
		.version = MARKPOOL_PROFILE_VERSION,
		.size = sizeof(header),
		.pid = pid_vnr(profile->pid),
		.hz = profile->hz,
		.cpu_ns = markpool_sampler_cpu_ns(profile),
	};
	char __user *to = u64_to_user_ptr(read->buffer);
	const char *parts[MARKPOOL_NR_PARTS];

	memcpy(header.magic, MARKPOOL_PROFILE_MAGIC, sizeof(header.magic));
	if (profile->process)
		get_task_comm(header.comm, current->group_leader);
	read->out_bytes = sizeof(header);
	for (int part = 0; part < MARKPOOL_NR_PARTS; part++) {
		size_t bytes = SIZE_MAX;

		parts[part] = markpool_profile_part(profile, part, 0, &bytes);
		header.part_bytes[part] = bytes;
		read->out_bytes += bytes;
	}
	if (read->out_bytes > read->bytes)
		return 0;

	if (copy_to_user(to, &header, sizeof(header)))
		return -EFAULT;
	to += sizeof(header);
	for (int part = 0; part < MARKPOOL_NR_PARTS; part++) {
		if (parts[part] &&
		    copy_to_user(to, parts[part], header.part_bytes[part]))
			return -EFAULT;
		to += header.part_bytes[part];
	}
	return 0;
}

int markpool_ioctl_profile_read(struct markpool_call *call)
{
	struct markpool_profile_read *read = call->arg;
	struct markpool_profile *profile;
	int err;

	if (read->reserved)
		return -EOPNOTSUPP;
	profile = markpool_profile_lock(call->target, false);
	if (IS_ERR(profile))
		return PTR_ERR(profile);
	err = copy_profile(profile, read);
	markpool_profile_unlock(profile);
	return err ?: markpool_call_reply(call);
}

int markpool_ioctl_object_add(struct markpool_call *call)
{
	const struct markpool_object_add *add = call->arg;
	struct markpool_profile *profile;
	int err;

	if (add->reserved)
		return -EOPNOTSUPP;
	profile = markpool_profile_lock(call->target, true);
	if (IS_ERR(profile))
		return PTR_ERR(profile);
	err = markpool_objects_add(profile, add);
	markpool_profile_unlock(profile);
	return err;
}

int markpool_ioctl_object_place(struct markpool_call *call)
{
	const struct markpool_object_place *place = call->arg;
	struct markpool_profile *profile =
		markpool_profile_lock(call->target, false);
	int err;

	if (IS_ERR(profile))
		return PTR_ERR(profile);
	err = markpool_objects_place(profile, place->index, place->start);
	markpool_profile_unlock(profile);
	return err;
}

/* Returns a reference to the caller's thread @tid, or NULL. */
static struct task_struct *own_thread(u32 tid)
{
	struct task_struct *task;

	rcu_read_lock();
	task = get_pid_task(find_vpid(tid), PIDTYPE_PID);
	rcu_read_unlock();
	if (task && !same_thread_group(task, current)) {
		put_task_struct(task);
		return NULL;
	}
	return task;
}

int markpool_ioctl_watch(struct markpool_call *call)
{
	const struct markpool_watch *watch = call->arg;
	bool trap = watch->flags & MARKPOOL_WATCH_TRAP;
	struct markpool_profile *profile;
	struct task_struct *task = NULL;
	int err;

	if (watch->flags & ~(MARKPOOL_WATCH_TRAP | MARKPOOL_WATCH_FAULTS_ONLY |
			     MARKPOOL_WATCH_REALTIME))
		return -EOPNOTSUPP;
	if (watch->flags & MARKPOOL_WATCH_REALTIME &&
	    (watch->tid || watch->phase != MARKPOOL_PHASE_LATE))
		return -EINVAL;
	if (watch->phase > MARKPOOL_PHASE_IGNORED ||
	    (trap && watch->phase != MARKPOOL_PHASE_LATE))
		return -EINVAL;
	if (watch->tid) {
		task = own_thread(watch->tid);
		if (!task)
			return -ESRCH;
	}
	profile = markpool_profile_lock(call->target, true);
	err = PTR_ERR_OR_ZERO(profile);
	if (!err) {
		err = markpool_watch_set(profile, task, watch->phase,
					 watch->flags);
		markpool_profile_unlock(profile);
	}
	if (task)
		put_task_struct(task);
	return err;
}
