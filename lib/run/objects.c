// SPDX-License-Identifier: MIT
/* Tells markctl what the program loads, and finds allocators that escape us. */
#include "run/objects.h"

#include <errno.h>
#include <link.h>
#include <string.h>

#include "core/error.h"
#include "run/intercept/imports.h"
#include "run/libc.h"
#include "run/recall.h"
#include "run/sensor.h"
#include "run/within.h"
#include "unwind/objects.h"

#define PROBE_BYTES 40

/* The sizes of the arenas of CPython's allocator, before 3.10 and since. */
#define PYTHON_OLD_ARENA (256 << 10)
#define PYTHON_ARENA (1 << 20)

/* The program's own malloc() and operator new, or 0. */
static uintptr_t own_allocators[2];

static bool has_python;

/* markctl opens the file while we wait, so it is surely the one that we have. */
static void added(uint32_t index, const struct markpool_object *record)
{
	struct run_message message = { .kind = RUN_OBJECT };
	uintptr_t start = record->bias + record->vaddr;

	message.object.code_end = record->vaddr + record->length;
	message.object.start = start;
	message.object.build_id_size = record->build_id_size;
	memcpy(message.object.build_id, record->build_id,
	       record->build_id_size);
	message.object.followed = imports_follow(start, record->length);
	snprintf(message.text, sizeof(message.text), "%s", record->path);
	has_python |= !!strstr(record->path, "python");
	imports_redirect(start);
	if (!sensor_ask(&message))
		return;
	/* Children share the record, but each goes on to load its own objects. */
	mark_objects()->map.objects[index].frame =
		MARKPOOL_CODE(message.object.id, record->vaddr);
	within_expect(index, message.object.nr_within);
	sensor.view.nr_ranges = message.object.nr_ranges;
	for (int at = 0; at < 2; at++)
		if (message.object.own_allocators[at])
			own_allocators[at] = record->bias +
					     message.object.own_allocators[at];
}

/* dl_iterate_phdr() calls this once, for its lock, which keeps objects in place. */
static int refresh(struct dl_phdr_info *object, size_t size, void *unused)
{
	if (mark_objects_refresh())
		sensor_tell(RUN_REMARK, "some code has no name: %s",
			    mark_last_error());
	within_divert();
	return 1;
}

void objects_refresh(void)
{
	int saved = errno;
	BYPASS;

	if (sensor.record)
		dl_iterate_phdr(refresh, NULL);
	errno = saved;
}

void objects_start(void)
{
	imports_start();
	mark_objects_listen(added);
	objects_refresh();
	sensor.view.ranges = (uintptr_t)sensor.record->ranges;
	if (mark_objects())
		sensor.view.codemap = (uintptr_t)&mark_objects()->map;
}

EXPORTED int dlclose(void *handle)
{
	int result = libc()->dlclose(handle);

	recall_expire();
	objects_refresh();
	return result;
}

/* A tail call, as the loader searches the run path of the code that calls it. */
EXPORTED void *dlmopen(Lmid_t namespace, const char *file, int flags)
{
	if (namespace != LM_ID_BASE && sensor.record)
		sensor_tell(
			RUN_DOUBT,
			"it can allocate through a second libc, in a link namespace of its own");
	return libc()->dlmopen(namespace, file, flags);
}

/* Many programs define an operator new that only counts, and calls malloc(). */
static bool reaches_us(void *(*allocate)(size_t bytes))
{
	struct run_thread *thread = self.thread;
	bool each = true;

	self.idle.attention = 0;
	self.thread = &self.idle;
	/* The blocks are kept, as the program may not be ready to free one. */
	for (int round = 0; round < 2; round++) {
		self.idle.calls[0] = 0;
		allocate(PROBE_BYTES);
		each &= self.idle.calls[0] > 0;
	}
	self.thread = thread;
	return each;
}

const char *objects_own_allocator(void)
{
	static const char *const names[] = { "malloc", "operator new" };

	for (int at = 0; at < 2; at++)
		if (own_allocators[at] &&
		    !reaches_us((void *(*)(size_t))own_allocators[at]))
			return names[at];
	return NULL;
}

/* CPython's PyMemAllocatorEx: a context, malloc, calloc, realloc and free. */
struct python_allocator {
	const void *members[5];
};

static bool python_uses_malloc(const void *from)
{
	static const char name[] = "PyMem_GetAllocator";
	void (*get)(int domain, struct python_allocator *allocator);
	struct python_allocator raw, object;
	Dl_info caller;
	void *library;

	library = dladdr(from, &caller) ?
			  dlopen(caller.dli_fname, RTLD_LAZY | RTLD_NOLOAD) :
			  NULL;
	get = dlsym(library ?: RTLD_DEFAULT, name);
	if (library)
		libc()->dlclose(library);
	dlerror();
	if (!get)
		return true;
	has_python = false;
	get(0, &raw);
	get(2, &object);
	return raw.members[1] == object.members[1];
}

/* markctl sets PYTHONMALLOC, but an interpreter can be told to ignore that. */
void objects_notice_arena(size_t bytes, const void *from)
{
	if (!has_python || self.local.bypass || self.in_allocator ||
	    (bytes != PYTHON_ARENA && bytes != PYTHON_OLD_ARENA))
		return;
	BYPASS;
	if (!python_uses_malloc(from))
		sensor_tell(
			RUN_DOUBT,
			"Python uses its own allocator; let it obey PYTHONMALLOC=malloc, which -E and -I prevent");
}
