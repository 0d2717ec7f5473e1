// SPDX-License-Identifier: GPL-2.0-only
/* How a recorder begins, is written to, and goes. */
#include <linux/anon_inodes.h>
#include <linux/cred.h>
#include <linux/file.h>
#include <linux/log2.h>
#include <linux/module.h>
#include <linux/pid_namespace.h>
#include <linux/sched/prio.h>
#include <linux/slab.h>

#include "../quota.h"
#include "recorder.h"
#include "tracepoints.h"

static_assert(sizeof(struct markpool_entry) == 64);
static_assert(sizeof(struct markpool_ring) == 64);
/* markpool_ring_write() copies an entry's body as this member. */
static_assert(sizeof(struct markpool_frames) == 48);

DEFINE_PER_CPU(unsigned long, markpool_cpu_recorders);

struct markpool_recorder_state __rcu *markpool_recorders[BITS_PER_LONG];

/* The indices that are taken. One is free again once no probe can be using it. */
static unsigned long taken;

static struct workqueue_struct *burials;

u32 markpool_recorder_tid(const struct markpool_recorder_state *recorder,
			  struct task_struct *task)
{
	/* By its last switch, a task that has exited has only its global id. */
	if (recorder->pid_ns == &init_pid_ns)
		return task_pid_nr(task);
	return task_pid_nr_ns(task, recorder->pid_ns);
}

static bool may_name(const struct markpool_recorder_state *recorder,
		     struct task_struct *task, u32 tid)
{
	const struct cred *cred;
	bool own;

	if (recorder->privileged)
		return true;
	rcu_read_lock();
	cred = __task_cred(task);
	own = uid_eq(cred->uid, recorder->uid) &&
	      uid_eq(cred->euid, recorder->uid);
	rcu_read_unlock();
	return own && tid;
}

/**
 * markpool_recorder_describe() - Say who a task is, as far as the owner may know
 * @recorder: The recorder.
 * @described: Zeroes, which receive the description.
 * @task: Any task.
 * @is_member: Whether it belongs to a monitor that writes to @recorder.
 */
void markpool_recorder_describe(const struct markpool_recorder_state *recorder,
				struct markpool_task *described,
				struct task_struct *task, bool is_member)
{
	int prio = READ_ONCE(task->prio);
	u32 tid;

	if (!task->pid) {
		described->flags = MARKPOOL_TASK_IDLE;
		return;
	}
	tid = markpool_recorder_tid(recorder, task);
	described->policy = task->policy;
	described->priority =
		clamp(MAX_RT_PRIO - 1 - prio, 0, MARKPOOL_TOP_PRIORITY);
	if (is_member) {
		described->flags = MARKPOOL_TASK_MEMBER;
	} else if (task->flags & PF_KTHREAD) {
		described->flags = MARKPOOL_TASK_KERNEL;
	} else if (!may_name(recorder, task, tid)) {
		described->flags = MARKPOOL_TASK_HIDDEN;
		return;
	}
	described->tid = tid;
	/* This takes no lock: a rename can only give one entry a mixed name. */
	memcpy(described->name, task->comm, sizeof(described->name) - 1);
}

/*
 * Adds @entry to the ring, and gives it its CPU. Interrupts must be off. A run
 * queue may be locked, so nobody is woken.
 */
void markpool_recorder_write(const struct markpool_recorder_state *recorder,
			     struct markpool_entry *entry)
{
	markpool_recorder_write_stack(recorder, entry,
				      (struct markpool_stack){});
}

static void recorder_free(struct markpool_recorder_state *recorder)
{
	markpool_probes_put(recorder->probes);
	markpool_buffer_destroy(&recorder->ring);
	free_percpu(recorder->cpus);
	put_pid_ns(recorder->pid_ns);
	kfree(recorder);
}

static void recorder_bury(struct work_struct *work)
{
	struct markpool_recorder_state *recorder = container_of(
		to_rcu_work(work), struct markpool_recorder_state, burial);

	clear_bit_unlock(recorder->index, &taken);
	markpool_quota_return(recorder->uid, MARKPOOL_RESOURCE_RECORDERS, 1);
	recorder_free(recorder);
}

/* The recorder has no members left, so nothing sets its bit again. */
static void recorder_unlist(struct kref *users)
{
	struct markpool_recorder_state *recorder =
		container_of(users, struct markpool_recorder_state, users);
	unsigned int cpu;

	for_each_possible_cpu(cpu)
		clear_bit(recorder->index,
			  per_cpu_ptr(&markpool_cpu_recorders, cpu));
	RCU_INIT_POINTER(markpool_recorders[recorder->index], NULL);
	INIT_RCU_WORK(&recorder->burial, recorder_bury);
	queue_rcu_work(burials, &recorder->burial);
}

/* Undoes markpool_recorder_get(), once no member of the caller's can use it. */
void markpool_recorder_put(struct markpool_recorder_state *recorder)
{
	kref_put(&recorder->users, recorder_unlist);
}

static int recorder_release(struct inode *inode, struct file *file)
{
	markpool_recorder_put(file->private_data);
	return 0;
}

static int recorder_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct markpool_recorder_state *recorder = file->private_data;

	return markpool_buffer_share(&recorder->ring, vma);
}

static const struct file_operations recorder_fops = {
	.owner = THIS_MODULE,
	.release = recorder_release,
	.mmap = recorder_mmap,
};

/*
 * Returns a reference to the recorder of @fd, or an error pointer: -EBADF, or
 * -EINVAL if @fd is not a recorder's.
 */
struct markpool_recorder_state *markpool_recorder_get(int fd)
{
	struct markpool_recorder_state *recorder = ERR_PTR(-EINVAL);
	struct file *file = fget(fd);

	if (!file)
		return ERR_PTR(-EBADF);
	if (file->f_op == &recorder_fops) {
		recorder = file->private_data;
		kref_get(&recorder->users);
	}
	fput(file);
	return recorder;
}

static int recorder_list(struct markpool_recorder_state *recorder)
{
	int err = markpool_quota_take(recorder->uid,
				      MARKPOOL_RESOURCE_RECORDERS, 1);

	if (err)
		return err;
	for (unsigned int index = 0; index < BITS_PER_LONG; index++) {
		if (test_and_set_bit_lock(index, &taken))
			continue;
		recorder->index = index;
		rcu_assign_pointer(markpool_recorders[index], recorder);
		return 0;
	}
	markpool_quota_return(recorder->uid, MARKPOOL_RESOURCE_RECORDERS, 1);
	return -ENOSPC;
}

static int recorder_prepare(struct markpool_recorder_state *recorder,
			    u32 entries)
{
	kref_init(&recorder->users);
	recorder->mask = entries - 1;
	recorder->uid = current_uid();
	recorder->pid_ns = get_pid_ns(task_active_pid_ns(current));
	recorder->privileged = ns_capable_noaudit(&init_user_ns, CAP_PERFMON);
	recorder->cpus = alloc_percpu_gfp(struct markpool_recorder_cpu,
					  GFP_KERNEL_ACCOUNT);
	if (!recorder->cpus)
		return -ENOMEM;
	return markpool_buffer_alloc(&recorder->ring, MARKPOOL_RING_BYTES(entries)) ?:
		       markpool_probes_get(&recorder->probes,
					   MARKPOOL_PROBES_TIMING);
}

int markpool_ioctl_recorder(struct markpool_call *call)
{
	const struct markpool_recorder *request = call->arg;
	struct markpool_recorder_state *recorder;
	int result;

	if (request->flags || request->reserved)
		return -EOPNOTSUPP;
	if (!is_power_of_2(request->entries) ||
	    request->entries < MARKPOOL_RING_MIN_ENTRIES ||
	    request->entries > MARKPOOL_RING_MAX_ENTRIES)
		return -EINVAL;
	recorder = kzalloc(sizeof(*recorder), GFP_KERNEL_ACCOUNT);
	if (!recorder)
		return -ENOMEM;
	result = recorder_prepare(recorder, request->entries) ?:
			 recorder_list(recorder);
	if (result) {
		recorder_free(recorder);
		return result;
	}
	/* As it is read-only, no shared mapping of it can ever be writable. */
	result = anon_inode_getfd("[markpool-recorder]", &recorder_fops,
				  recorder, O_RDONLY | O_CLOEXEC);
	if (result < 0)
		markpool_recorder_put(recorder);
	return result;
}

int __init markpool_recorders_init(void)
{
	burials = alloc_workqueue("markpool_recorder", WQ_UNBOUND, 0);
	return burials ? 0 : -ENOMEM;
}

/* Every monitor has been freed, but burials may still await their grace period. */
void markpool_recorders_exit(void)
{
	rcu_barrier();
	destroy_workqueue(burials);
}
