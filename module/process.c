// SPDX-License-Identifier: GPL-2.0-only
/* What the module keeps for one address space. */
#include <linux/anon_inodes.h>
#include <linux/capability.h>
#include <linux/cred.h>
#include <linux/file.h>
#include <linux/hashtable.h>
#include <linux/mman.h>
#include <linux/module.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "compat.h"
#include "process.h"
#include "sysfs.h"

/* The live processes, by mm. Each one's anchor holds a reference. */
static DEFINE_HASHTABLE(live_table, 8);
/* Guards @live_table. Nothing nests inside it. */
static DEFINE_SPINLOCK(live_lock);
static atomic64_t last_id;

static bool process_is_dumpable(const struct markpool_process *process)
{
	bool last_seen = READ_ONCE(process->dumpable);

	return markpool_is_dumpable(process->mm, process->pid, last_seen);
}

static void process_free(struct kobject *kobj)
{
	struct markpool_process *process = markpool_process_of(kobj);

	markpool_access_destroy(&process->access);
	put_pid(process->pid);
	mmdrop(process->mm);
	mutex_destroy(&process->lock);
	kfree(process);
}

static void process_get_ownership(MARKPOOL_OWNERSHIP_CONST struct kobject *kobj,
				  kuid_t *uid, kgid_t *gid)
{
	*uid = container_of(kobj, struct markpool_process, kobj)->owner;
}

static const struct kobj_type process_ktype = {
	.release = process_free,
	.sysfs_ops = &kobj_sysfs_ops,
	.default_groups = markpool_process_groups,
	.get_ownership = process_get_ownership,
};

static struct markpool_process *process_alloc(struct task_struct *thread,
					      struct mm_struct *mm)
{
	struct markpool_process *process;

	process = kzalloc(sizeof(*process), GFP_KERNEL_ACCOUNT);
	if (!process)
		return NULL;

	refcount_set(&process->refs, 1);
	kobject_init(&process->kobj, &process_ktype);
	process->id = atomic64_inc_return(&last_id);
	process->mm = mm;
	mmgrab(process->mm);
	process->pid = get_task_pid(thread, PIDTYPE_TGID);
	process->access.owner = get_task_cred(thread);
	process->uid = process->access.owner->uid;
	process->dumpable = process_is_dumpable(process);
	process->owner = process->dumpable ? process->access.owner->euid :
					     GLOBAL_ROOT_UID;
	rcu_read_lock();
	get_task_comm(process->comm,
		      pid_task(process->pid, PIDTYPE_TGID) ?: thread);
	rcu_read_unlock();
	mutex_init(&process->lock);
	markpool_pins_init(&process->pins);
	return process;
}

/*
 * Drops a reference; the last one removes the directory. It sleeps, and must
 * not be called under mmap_lock or from a sysfs attribute.
 */
void markpool_process_put(struct markpool_process *process)
{
	might_sleep();
	if (!refcount_dec_and_test(&process->refs))
		return;
	kobject_put(process->pools_dir);
	kobject_put(&process->kobj);
}

static void process_end(struct markpool_process *process)
{
	lockdep_assert_held(&process->lock);
	if (process->ended)
		return;
	WRITE_ONCE(process->dumpable, process_is_dumpable(process));
	WRITE_ONCE(process->ended, true);

	spin_lock(&live_lock);
	hash_del(&process->node);
	spin_unlock(&live_lock);

	if (process->on_end)
		process->on_end(process);
	markpool_process_count_pins(process, -(long)process->pins.nr_pages);
	markpool_pins_clear(&process->pins);
	markpool_charge_destroy(&process->charge);
}

static int anchor_mmap(struct file *file, struct vm_area_struct *vma)
{
	/* Without operations the kernel would take it for anonymous memory. */
	static const struct vm_operations_struct no_ops;

	vma->vm_ops = &no_ops;
	/* VM_IO makes MADV_DOFORK fail. */
	vm_flags_set(vma, VM_DONTCOPY | VM_DONTEXPAND | VM_DONTDUMP | VM_IO);
	return 0;
}

/* Unlike a VMA's close(), this runs outside mmap_lock. */
static int anchor_release(struct inode *inode, struct file *file)
{
	struct markpool_process *process = file->private_data;

	mutex_lock(&process->lock);
	process_end(process);
	markpool_process_unlock(process);
	return 0;
}

static const struct file_operations anchor_fops = {
	.owner = THIS_MODULE,
	.mmap = anchor_mmap,
	.release = anchor_release,
};

bool markpool_is_anchor(const struct vm_area_struct *vma)
{
	return vma->vm_file && vma->vm_file->f_op == &anchor_fops;
}

/* The file never gets a descriptor, which a child could inherit. */
static int anchor_map(struct markpool_process *process)
{
	unsigned long address;
	struct file *file;

	file = anon_inode_getfile("[markpool]", &anchor_fops, process,
				  O_RDONLY);
	if (IS_ERR(file))
		return PTR_ERR(file);
	markpool_process_get(process);

	address = vm_mmap(file, 0, PAGE_SIZE, PROT_NONE, MAP_PRIVATE, 0);
	fput(file);
	return IS_ERR_VALUE(address) ? (int)address : 0;
}

static int process_show(struct markpool_process *process)
{
	int err;

	err = kobject_add(&process->kobj, markpool_sysfs_root, "%llu",
			  process->id);
	if (err)
		return err;
	process->pools_dir = kobject_create_and_add("pools", &process->kobj);
	return process->pools_dir ? 0 : -ENOMEM;
}

static struct markpool_process *live_find(const struct mm_struct *mm)
{
	struct markpool_process *process;

	lockdep_assert_held(&live_lock);
	hash_for_each_possible(live_table, process, node, (long)mm)
		if (process->mm == mm)
			return process;
	return NULL;
}

/*
 * Returns a reference to the live process of @mm, or NULL. The process may end
 * at any time until its lock is taken.
 */
struct markpool_process *markpool_process_find(const struct mm_struct *mm)
{
	struct markpool_process *process;

	spin_lock(&live_lock);
	process = live_find(mm);
	if (process)
		markpool_process_get(process);
	spin_unlock(&live_lock);
	return process;
}

/* Returns as markpool_process_lock(), or NULL if another thread came first. */
static struct markpool_process *process_create(void)
{
	struct markpool_process *process;
	bool first;
	int err = 0;

	/* The address space is the parent's, and would get the child's PID. */
	if (current->vfork_done)
		return ERR_PTR(-EPERM);
	process = process_alloc(current, current->mm);
	if (!process)
		return ERR_PTR(-ENOMEM);

	/* Threads that find it wait on the lock until it is whole, or ended. */
	mutex_lock(&process->lock);
	spin_lock(&live_lock);
	first = !live_find(process->mm);
	if (first)
		hash_add(live_table, &process->node, (long)process->mm);
	spin_unlock(&live_lock);

	if (first) {
		err = process_show(process) ?: anchor_map(process);
		if (!err)
			return process;
		process_end(process);
	}
	markpool_process_unlock(process);
	return err ? ERR_PTR(err) : NULL;
}

/*
 * Returns a locked reference to the live process of @mm, NULL if there is none,
 * or -EINTR as an error pointer. It sleeps.
 */
struct markpool_process *markpool_process_lock_live(const struct mm_struct *mm)
{
	struct markpool_process *process;

	while ((process = markpool_process_find(mm))) {
		if (mutex_lock_killable(&process->lock)) {
			markpool_process_put(process);
			return ERR_PTR(-EINTR);
		}
		if (!process->ended) {
			WRITE_ONCE(process->dumpable,
				   process_is_dumpable(process));
			break;
		}
		markpool_process_unlock(process);
	}
	return process;
}

/**
 * markpool_process_lock() - Find or start the caller's process, and lock it
 *
 * It cannot end before markpool_process_unlock().
 *
 * Context: Sleeps, and may take mmap_lock.
 * Return: A locked reference, or an error pointer: -ENOMEM, -EAGAIN, -EINTR, or
 * -EPERM in a child of vfork().
 */
struct markpool_process *markpool_process_lock(void)
{
	struct markpool_process *process;

	do {
		process = markpool_process_lock_live(current->mm) ?:
				  process_create();
	} while (!process);
	return process;
}

/* Unlocks @process, and drops a reference to it. */
void markpool_process_unlock(struct markpool_process *process)
{
	mutex_unlock(&process->lock);
	markpool_process_put(process);
}

/**
 * markpool_process_create_unlisted() - Start a process that is never live
 * @thread: One of its threads.
 * @mm: Its address space.
 *
 * It has a directory and can be sealed, but has no anchor, and no lookup finds it.
 *
 * Context: Sleeps.
 * Return: The process, for markpool_process_destroy_unlisted(); or an error
 * pointer.
 */
struct markpool_process *
markpool_process_create_unlisted(struct task_struct *thread,
				 struct mm_struct *mm)
{
	struct markpool_process *process = process_alloc(thread, mm);
	int err;

	if (!process)
		return ERR_PTR(-ENOMEM);
	err = process_show(process);
	if (!err)
		return process;
	markpool_process_put(process);
	return ERR_PTR(err);
}

/*
 * Ends an unlisted @process, and drops its pins. It sleeps, and must not be
 * called under any process's lock.
 */
void markpool_process_destroy_unlisted(struct markpool_process *process)
{
	mutex_lock(&process->lock);
	process_end(process);
	markpool_process_unlock(process);
}

/* Adds @delta pages, which may be negative, to sysfs's count and to VmPin. */
void markpool_process_count_pins(struct markpool_process *process, long delta)
{
	atomic_long_add(delta, &process->nr_pinned);
	atomic64_add(delta, &process->mm->pinned_vm);
}

/**
 * markpool_process_may_read() - Whether the caller may see a process's secrets
 * @process: The process, live or not.
 *
 * Its files got their owner when it started. Since then it may have changed its
 * credentials or asked for privacy, if only for a while. And, as with
 * /proc/PID/maps, a reader must have every capability that it has.
 *
 * Return: False if a reader that passed the file's mode must still be refused.
 */
bool markpool_process_may_read(const struct markpool_process *process)
{
	const struct cred *reader = current_cred();
	const struct cred *cred = process->access.owner;

	/* The caller has its copy. Pairs with markpool_process_note_privacy(). */
	smp_rmb();
	if (READ_ONCE(process->access.revoked) || !process_is_dumpable(process))
		return ns_capable_noaudit(&init_user_ns, CAP_SYS_PTRACE);
	return (reader->user_ns == cred->user_ns &&
		cap_issubset(cred->cap_permitted, reader->cap_effective)) ||
	       ns_capable_noaudit(cred->user_ns, CAP_SYS_PTRACE);
}
