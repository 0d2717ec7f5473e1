// SPDX-License-Identifier: MIT
/*
 * Gives the module the objects and their tables, and sets its watch.
 *
 * There is no lock, so that a forked child can upload whatever its parent's
 * threads were doing. Two threads at once only repeat each other.
 */
#include <errno.h>
#include <unistd.h>

#include "core/error.h"
#include "kernel/device.h"
#include "kernel/sys.h"
#include "unwind/objects.h"
#include "unwind/unwind.h"

#define load(place) __atomic_load_n(place, __ATOMIC_SEQ_CST)
#define store(place, value) __atomic_store_n(place, value, __ATOMIC_SEQ_CST)

/* The process for which the module has objects, and how many it has. */
static pid_t uploader;
static uint32_t nr_uploaded;

static int explain(int error, const char *what)
{
	if (error != -ENOSPC)
		return mark_fail_errno(error, what);
	return mark_fail(
		ENOSPC,
		"cannot %s: this user's profiles hold all the kernel memory that they may; profile fewer processes at once",
		what);
}

/* Opens the device into @fd when it is first needed. */
static int call(int *fd, unsigned long command, void *argument)
{
	int error;

	if (*fd < 0)
		*fd = mark_device_open();
	if (*fd < 0)
		return *fd;
	error = mark_sys(ioctl, *fd, command, argument);
	if (error && error != -EEXIST)
		return explain(error, "give the module the unwind tables");
	return 0;
}

static int sync_object(int *fd, struct mark_objects *objects, uint32_t index)
{
	const struct markpool_code *code = &objects->map.objects[index];
	struct markpool_object_add add = {
		.size = sizeof(add),
		.index = index,
		.nr_rows = code->nr_rows,
		.object = (uintptr_t)objects->records[index],
		.rows = (uintptr_t)code->rows,
	};
	struct markpool_object_place place = {
		.size = sizeof(place),
		.index = index,
	};
	int error = 0;

	if (index >= load(&nr_uploaded)) {
		error = call(fd, MARKPOOL_IOC_OBJECT_ADD, &add);
		if (error)
			return error;
		store(&objects->uploaded_start[index], 0);
		store(&nr_uploaded, index + 1);
	}
	for (;;) {
		place.start = load(&code->start);
		if (place.start == load(&objects->uploaded_start[index]))
			return 0;
		error = call(fd, MARKPOOL_IOC_OBJECT_PLACE, &place);
		if (error)
			return error;
		store(&objects->uploaded_start[index], place.start);
	}
}

int mark_objects_sync(void)
{
	struct mark_objects *objects = mark_objects();
	int error = 0;
	int fd = -1;

	if (!objects || load(&uploader) != getpid())
		return 0;
	for (uint32_t i = 0; !error && i < load(&objects->map.nr_objects); i++)
		error = sync_object(&fd, objects, i);
	if (fd >= 0)
		mark_sys(close, fd);
	return error;
}

int mark_objects_upload(void)
{
	int error;

	if (load(&uploader) != getpid()) {
		store(&nr_uploaded, 0);
		store(&uploader, getpid());
	}
	error = mark_objects_tracked() ? mark_objects_sync() :
					 mark_objects_refresh();
	/* With no module to be had, later refreshes need not try again. */
	if (error && !load(&nr_uploaded))
		store(&uploader, 0);
	return error;
}

int mark_profile_call(unsigned long command, void *argument, const char *what)
{
	int error = mark_device_call(command, argument, what);

	return error == -ENOSPC ? explain(error, what) : error;
}

int mark_watch(int tid, enum markpool_phase phase, unsigned int flags)
{
	static const char what[] = "watch for page faults";
	struct markpool_watch watch = {
		.size = sizeof(watch),
		.flags = flags | MARKPOOL_WATCH_FAULTS_ONLY,
		.tid = tid,
		.phase = phase,
	};
	int error = load(&uploader) == getpid() ? 0 : mark_objects_upload();

	if (error)
		return error;
	error = mark_profile_call(MARKPOOL_IOC_WATCH, &watch, what);
	if (error != -EOPNOTSUPP)
		return error;
	/*
	 * After an upgrade the module of 0.1 may still be loaded: it lacks the
	 * flag.
	 */
	watch.flags = flags;
	return mark_profile_call(MARKPOOL_IOC_WATCH, &watch, what);
}
