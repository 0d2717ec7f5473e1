// SPDX-License-Identifier: MIT
/* Holding another process in memory. */
#include <mark/remote.h>

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/markpool_monitor.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "core/error.h"
#include "kernel/device.h"
#include "seal/mirror.h"
#include "seal/residency.h"

/**
 * struct remote - An attempt to hold another process
 * @residency: The attempt.
 * @owner: Whom its locks on files are kept for.
 * @files: The shared files that the caller has mapped.
 * @nr_files: How many there are.
 */
struct remote {
	struct mark_residency residency;
	struct mark_mirror_owner owner;
	struct mark_file_id *files;
	size_t nr_files;
};

static int fail_ended(pid_t pid)
{
	return mark_fail(ESRCH, "process %d has ended, or runs another program",
			 pid);
}

static int fail_access(pid_t pid, int error)
{
	if (error == ENOENT || error == ESRCH)
		return fail_ended(pid);
	return mark_fail(error, "cannot reach the memory of process %d: %s",
			 pid, strerrordesc_np(error));
}

/* An open list of mappings is bound to one address space, and empties with it. */
static bool has_mappings(int maps)
{
	char first;

	return pread(maps, &first, 1, 0) == 1;
}

static int open_of_thread(pid_t tid, const char *file, int flags)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/%s", tid, file);
	return open(path, flags | O_CLOEXEC);
}

/*
 * Finds a thread of @pid that has memory, as the main one may have ended. Returns
 * a descriptor for its list of mappings, or a negative errno.
 */
static int find_thread(pid_t pid, pid_t *tid)
{
	int tasks = open_of_thread(pid, "task", O_RDONLY | O_DIRECTORY);
	DIR *list = tasks < 0 ? NULL : fdopendir(tasks);
	int maps = -1, error = list ? ESRCH : errno;
	const struct dirent *entry;

	while (list && maps < 0 && (entry = readdir(list))) {
		*tid = (pid_t)strtol(entry->d_name, NULL, 10);
		maps = open_of_thread(*tid, "maps", O_RDONLY);
		if (maps < 0 && errno != ENOENT && errno != ESRCH)
			error = errno;
		if (maps >= 0 && !has_mappings(maps)) {
			close(maps);
			maps = -1;
		}
	}
	if (list)
		closedir(list);
	else if (tasks >= 0)
		close(tasks);
	return maps < 0 ? fail_access(pid, error) : maps;
}

static int open_target(int device, pid_t pid)
{
	struct markpool_attach request = { .size = sizeof(request),
					   .pid = pid };
	pid_t tid = 0;
	int maps = find_thread(pid, &tid), target, error;

	if (maps < 0)
		return maps;
	close(maps);
	request.mem_fd = open_of_thread(tid, "mem", O_RDWR);
	if (request.mem_fd < 0)
		return fail_access(pid, errno);
	target = ioctl(device, MARKPOOL_IOC_ATTACH, &request);
	error = errno;
	close(request.mem_fd);
	if (target >= 0)
		return target;
	if (error == ENOTTY)
		return mark_fail(
			EPROTO,
			"the module is older than libmark, and cannot attach to a process: install both from one release, and reload the module");
	/* EPERM means that @mem_fd is of an address space that exec has replaced. */
	return fail_access(pid, error == EPERM ? ESRCH : error);
}

int mark_remote_open(pid_t pid)
{
	int device = mark_device_open(), target;

	if (device < 0)
		return device;
	target = open_target(device, pid);
	close(device);
	return target;
}

static int list_shared_files(struct remote *remote)
{
	struct mark_maps maps;
	int error = mark_maps_open(&maps, 0);

	if (error)
		return error;
	while (mark_maps_next(&maps)) {
		struct mark_file_id *files;

		if (error || !maps.shared)
			continue;
		files = reallocarray(remote->files, remote->nr_files + 1,
				     sizeof(*files));
		if (!files) {
			error = mark_fail_errno(-ENOMEM, "list shared files");
			continue;
		}
		files[remote->nr_files++] = maps.file;
		remote->files = files;
	}
	return error;
}

static bool caller_shares(const struct mark_residency *residency,
			  const struct mark_maps *maps)
{
	const struct remote *remote = (const struct remote *)residency;

	for (size_t i = 0; i < remote->nr_files; i++)
		if (remote->files[i].inode == maps->file.inode &&
		    remote->files[i].device == maps->file.device)
			return true;
	return false;
}

static bool lock_file(const struct mark_residency *residency,
		      const struct mark_maps *maps)
{
	const struct remote *remote = (const struct remote *)residency;

	return mark_mirror_lock(remote->owner, residency->pid, maps);
}

int mark_remote_pin(pid_t pid, int target, const char *no_pin,
		    struct mark_seal_stats *held, uint64_t *memlock_needed)
{
	static _Atomic uint64_t attempts;
	struct remote remote = {
		.residency.target = target,
		.residency.no_pin = no_pin,
		.residency.separators = "\n",
		.residency.overlooks = caller_shares,
		.residency.lock_file = lock_file,
		.owner = { pid, ++attempts },
	};
	int maps = find_thread(pid, &remote.residency.pid), error;

	if (maps < 0)
		return maps;
	error = list_shared_files(&remote) ?:
			mark_residency_hold(&remote.residency);
	if (error == -ESRCH || !has_mappings(maps))
		error = fail_ended(pid);
	if (!error) {
		mark_mirror_unlock(remote.owner);
		*held = remote.residency.held;
	}
	if (!error || error == -EDQUOT)
		*memlock_needed = remote.residency.memlock_needed;
	free(remote.files);
	close(maps);
	return error;
}

void mark_remote_unlock(pid_t pid)
{
	mark_mirror_unlock((struct mark_mirror_owner){ .pid = pid });
}
