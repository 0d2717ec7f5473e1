// SPDX-License-Identifier: MIT
/* Keeps the object list in step with the loader's. */
#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/error.h"
#include "unwind/image.h"
#include "unwind/objects.h"
#include "unwind/unwind.h"

static struct mark_objects *objects;

/* The loader's count of loads and unloads when the list was last right. */
static unsigned long long generation;

static struct {
	pid_t owner;
	char *at;
	size_t room;
	uint32_t copied;
} mirror;

struct refresh {
	uint8_t present[MARKPOOL_MAX_OBJECTS / CHAR_BIT];
	int error;
};

struct mark_objects *mark_objects(void)
{
	return __atomic_load_n(&objects, __ATOMIC_ACQUIRE);
}

bool mark_objects_tracked(void)
{
	return mark_objects();
}

static void update_mirror(void)
{
	if (!objects || mirror.owner != getpid())
		return;
	for (; mirror.copied < objects->map.nr_objects; mirror.copied++) {
		const struct markpool_object *record =
			objects->records[mirror.copied];
		const size_t head = sizeof(record->size);

		if (record->size > mirror.room)
			return;
		/* The size comes last: a reader stops at one that is 0. */
		memcpy(mirror.at + head, (const char *)record + head,
		       record->size - head);
		__atomic_store_n((uint32_t *)mirror.at, record->size,
				 __ATOMIC_RELEASE);
		mirror.at += record->size;
		mirror.room -= record->size;
	}
}

void mark_objects_mirror(char *buffer, size_t size)
{
	mirror.owner = buffer ? getpid() : 0;
	mirror.at = buffer;
	mirror.room = size;
	mirror.copied = 0;
	update_mirror();
}

/* The index of @image among the objects placed at @start, or -1. */
static int find(const struct mark_image *image, uintptr_t start)
{
	for (uint32_t i = 0; i < objects->map.nr_objects; i++)
		if (objects->map.objects[i].start == start &&
		    mark_image_matches(image, objects->records[i]))
			return (int)i;
	return -1;
}

/* Returns the new object's index, or a negative errno. */
static int add(const struct mark_image *image)
{
	uint32_t index = objects->map.nr_objects;
	const struct markpool_object *record;
	uint32_t nr_rows;

	if (index == MARKPOOL_MAX_OBJECTS)
		return mark_fail(ENOSPC, "cannot name more than %d objects",
				 MARKPOOL_MAX_OBJECTS);
	record = mark_image_record(image, &nr_rows);
	if (!record)
		return mark_fail(ENOMEM, "no memory for the unwind table of %s",
				 image->name);
	objects->records[index] = record;
	markpool_codemap_add(&objects->map, record, mark_record_rows(record),
			     nr_rows);
	return (int)index;
}

static int note_present(struct dl_phdr_info *info, size_t size, void *data)
{
	struct refresh *refresh = data;
	struct mark_image image;
	int index;

	(void)size;
	index = mark_image_read(&image, info) ? find(&image, image.cfi.code) :
						-1;
	if (index >= 0)
		refresh->present[index / CHAR_BIT] |= 1 << index % CHAR_BIT;
	return 0;
}

static int place_new(struct dl_phdr_info *info, size_t size, void *data)
{
	struct refresh *refresh = data;
	struct mark_image image;
	int index;

	(void)size;
	if (!mark_image_read(&image, info) || find(&image, image.cfi.code) >= 0)
		return 0;
	/* One that comes back keeps its index, if it is surely the same. */
	index = image.build_id_size ? find(&image, 0) : -1;
	if (index < 0)
		index = add(&image);
	if (index < 0)
		refresh->error = index;
	else
		markpool_codemap_place(&objects->map, index, image.cfi.code);
	return 0;
}

static int create_list(void)
{
	struct mark_objects *list = mmap(NULL, sizeof(*list),
					 PROT_READ | PROT_WRITE,
					 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (list == MAP_FAILED)
		return mark_fail(ENOMEM, "no memory for the list of objects");
	__atomic_store_n(&objects, list, __ATOMIC_RELEASE);
	return 0;
}

/*
 * The whole refresh runs as the first callback of a walk, which is to say under
 * the loader's lock. That lock is recursive, holds the objects in place, and
 * cannot be taken in the wrong order, as one of our own could.
 */
static int refresh_locked(struct dl_phdr_info *info, size_t size, void *data)
{
	unsigned long long now = info->dlpi_adds + info->dlpi_subs;
	struct refresh *refresh = data;

	(void)size;
	if (!objects)
		refresh->error = create_list();
	if (refresh->error)
		return 1;
	if (now != generation) {
		dl_iterate_phdr(note_present, refresh);
		for (uint32_t i = 0; i < objects->map.nr_objects; i++)
			if (!(refresh->present[i / CHAR_BIT] &
			      1 << i % CHAR_BIT))
				markpool_codemap_place(&objects->map, i, 0);
		dl_iterate_phdr(place_new, refresh);
	}
	generation = refresh->error ? 0 : now;
	update_mirror();
	return 1;
}

int mark_objects_refresh(void)
{
	struct refresh refresh = { 0 };
	int error;

	dl_iterate_phdr(refresh_locked, &refresh);
	error = mark_objects_sync();
	return refresh.error ? refresh.error : error;
}
