// SPDX-License-Identifier: MIT
/* Follows the code that an attached process has mapped, and tells the module. */
#include "monitor/libraries.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/ioctl.h>

#include "monitor/image.h"
#include "monitor/library_file.h"
#include "monitor/proc.h"
#include "source/frames.h"

/* However often the process maps memory, scans use 1/100 of a CPU at most. */
#define REFRESH_SHARE 100

/* This is an object at one address. If it is loaded elsewhere, it gets another. */
struct library {
	struct object *object; /* NULL if it is no ELF file, or found no room */
	uint32_t id;
	uint64_t vaddr;
	uint64_t start;
	uint64_t length;
	uint64_t seen; /* the number of the last scan that found it */
	bool placed;
};

struct libraries {
	struct member *member;
	GHashTable *known; /* by its file and its place */
	uint64_t scans;
	uint64_t faults; /* proc_faults() before the last scan */
	uint64_t rest_ns; /* until when not to scan again */
};

struct libraries *libraries_new(struct member *member)
{
	struct libraries *libraries = g_new0(struct libraries, 1);

	libraries->member = member;
	libraries->known = g_hash_table_new(g_str_hash, g_str_equal);
	return libraries;
}

static int upload(const struct member *member, const char *name,
		  const struct library_file *file, uint32_t nr_rows)
{
	size_t size = (sizeof(file->record) + strlen(name) + 8) & -8UL;
	g_autofree struct markpool_object *record = g_malloc0(size);
	const struct markpool_object_add add = {
		.size = sizeof(add),
		.index = member->image->objects->len,
		.nr_rows = nr_rows,
		.object = (uintptr_t)record,
		.rows = (uintptr_t)file->rows,
	};

	*record = file->record;
	record->size = size;
	memcpy(record->path, name, strlen(name));
	return ioctl(member->target, MARKPOOL_IOC_OBJECT_ADD, &add) ? errno : 0;
}

static void load(struct member *member, struct library *library,
		 const struct code_mapping *mapping)
{
	struct monitor *monitor = member->image->monitor;
	struct library_file file;
	int error;

	if (!library_file_read(&file, mapping))
		return;
	error = upload(member, mapping->name, &file, file.nr_rows);
	if (error)
		run_note(monitor->run, NOTE_REMARK,
			 "stacks are cut short in %s: %s", mapping->name,
			 error == ENOSPC ?
				 "the module has no room for its tables" :
				 g_strerror(error));
	if (!error || !upload(member, mapping->name, &file, 0)) {
		const struct identity identity = code_identity(&file.record);

		library->object =
			objects_get(monitor->objects, mapping->name, &identity);
		library->vaddr = file.record.vaddr;
		library->start = file.record.bias + file.record.vaddr;
		library->length = file.record.length;
		if (file.fd >= 0)
			symbols_adopt(library->object, file.fd);
		file.fd = -1;
		library->id = image_list_object(member->image, library->object,
						mapping->name);
	}
	library_file_clear(&file);
}

static void place(const struct member *member, struct library *library,
		  bool placed)
{
	const struct markpool_object_place request = {
		.size = sizeof(request),
		.index = library->id,
		.start = placed ? library->start : 0,
	};

	if (library->object && library->placed != placed &&
	    !ioctl(member->target, MARKPOOL_IOC_OBJECT_PLACE, &request))
		library->placed = placed;
}

/* mprotect() can split an object's code, and each part then has the same key. */
static void see(struct libraries *libraries, const struct code_mapping *mapping)
{
	g_autofree char *key = g_strdup_printf(
		"%" PRIx64 " %" PRIx64 " %" PRIx64, mapping->device,
		mapping->inode, mapping->start - mapping->offset);
	struct library *library = g_hash_table_lookup(libraries->known, key);

	if (!library) {
		library = g_new0(struct library, 1);
		load(libraries->member, library, mapping);
		g_hash_table_insert(libraries->known, g_steal_pointer(&key),
				    library);
	}
	library->seen = libraries->scans;
}

static void mapping_clear(struct code_mapping *mapping)
{
	g_free(mapping->name);
}

/* Adds the code of files and of the vDSO that thread @tid has mapped to @code. */
static void read_mappings(uint32_t tid, GArray *code)
{
	struct code_mapping first = {};
	struct mark_maps maps;

	if (mark_maps_open(&maps, (pid_t)tid))
		return;
	while (mark_maps_next(&maps)) {
		struct code_mapping mapping = {
			.tid = tid,
			.start = (uintptr_t)maps.start,
			.end = (uintptr_t)maps.start + maps.bytes,
			.offset = maps.offset,
			.device = maps.file.device,
			.inode = maps.file.inode,
		};

		if (*maps.name != '/' && !g_str_equal(maps.name, "[vdso]"))
			continue;
		if (!mapping.offset)
			first = mapping;
		if (!maps.executable || maps.shared)
			continue;
		mapping.header = first.inode == mapping.inode ? first.start : 0;
		mapping.name = proc_mapping_path(&maps);
		g_array_append_val(code, mapping);
	}
}

/* Returns an array of struct code_mapping. A thread that has ended lists none. */
static GArray *list_code(uint32_t pid)
{
	GArray *code = g_array_new(false, false, sizeof(struct code_mapping));
	g_autoptr(GArray) tids = NULL;

	g_array_set_clear_func(code, (GDestroyNotify)mapping_clear);
	read_mappings(pid, code);
	if (code->len)
		return code;
	tids = proc_threads(pid);
	for_each_item(const uint32_t, tid, tids)
		if (!code->len)
			read_mappings(*tid, code);
	return code;
}

static bool overlap(const struct library *a, const struct library *b)
{
	return a->start < b->start + b->length &&
	       b->start < a->start + a->length;
}

/* Until now, the module has taken the new library's code for that of @old. */
static void note_replacement(const struct libraries *libraries,
			     const struct library *old)
{
	for_each_value(struct library, library, libraries->known)
		if (library->seen == libraries->scans && overlap(library, old))
			run_note(
				libraries->member->image->monitor->run,
				NOTE_REMARK,
				"%s took the place of %s, and its first events may carry that one's names",
				object_path(library->object),
				object_path(old->object));
}

static void scan(struct libraries *libraries)
{
	const struct member *member = libraries->member;
	g_autoptr(GArray) code = list_code(member->pid);

	/* After an exec, the list would be that of another program. */
	if (!code->len ||
	    (member->image->findings && member->image->findings->nr_execs))
		return;
	libraries->scans++;
	for_each_item(const struct code_mapping, mapping, code)
		see(libraries, mapping);
	/* What has gone must give up its place before another takes it. */
	for_each_value(struct library, library, libraries->known) {
		if (library->placed && library->seen != libraries->scans) {
			place(member, library, false);
			note_replacement(libraries, library);
		}
	}
	for_each_value(struct library, library, libraries->known)
		if (library->seen == libraries->scans)
			place(member, library, true);
}

/*
 * To read the mappings takes a lock that the process needs to change them. So they
 * are left alone unless it has taken a page fault, as any new code makes it do.
 */
void libraries_refresh(struct libraries *libraries)
{
	guint known = g_hash_table_size(libraries->known);
	int64_t began_us = g_get_monotonic_time();
	uint64_t faults;

	if (run_now_ns() < libraries->rest_ns)
		return;
	faults = proc_faults(libraries->member->pid);
	if (libraries->scans && faults == libraries->faults)
		return;
	libraries->faults = faults;
	scan(libraries);
	/* One new library is often followed by others. */
	if (known == g_hash_table_size(libraries->known))
		libraries->rest_ns =
			run_now_ns() +
			MIN((g_get_monotonic_time() - began_us) * REFRESH_SHARE,
			    G_USEC_PER_SEC) *
				1000;
}

/* An address at which several objects have been loaded is left as it is. */
uint64_t libraries_resolve(const struct libraries *libraries, uint64_t frame)
{
	const struct library *found = NULL;
	uint64_t address = MARKPOOL_FRAME_VALUE(frame);

	if (!libraries || MARKPOOL_FRAME_KIND(frame) != MARKPOOL_KIND_ADDRESS)
		return frame;
	for_each_value(struct library, library, libraries->known) {
		if (address - library->start >= library->length)
			continue;
		if (found)
			return frame;
		found = library;
	}
	return found ? MARKPOOL_CODE(found->id,
				     found->vaddr + address - found->start) :
		       frame;
}
