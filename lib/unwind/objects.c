// SPDX-License-Identifier: MIT
/* Keeps the object list in step with the loader's. */
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/error.h"
#include "kernel/region.h"
#include "unwind/image.h"
#include "unwind/objects.h"
#include "unwind/unwind.h"

#define BUCKETS 1024
/* The arrays are made accessible for this many objects at a time. */
#define STEP 64
#define NO_INDEX (-1)

/* An object in the loader's list. */
struct loaded {
	const void *headers;
	int index; /* NO_INDEX if it has no code, or could not be added */
};

/* An object that has an index. */
struct known {
	uint64_t key;
	uint16_t next; /* in its bucket: an index plus one, or 0 */
};

/* One mapping has the list, and what only a refresh needs. */
struct list {
	uint16_t buckets[BUCKETS];
	struct mark_objects objects;
	struct known known[MARKPOOL_MAX_OBJECTS];
	/* In the loader's order, which is the order of loading. */
	struct loaded loaded[MARKPOOL_MAX_OBJECTS];
};

static struct list *list;
static struct mark_objects *objects;
static uint32_t nr_accessible;
static uint32_t nr_loaded;

/* The loader's counts at the last refresh, and whether that one failed. */
static unsigned long long adds, subs;
static bool failed;

static void (*listener)(uint32_t index, const struct markpool_object *record);

/* A walk through the loader's list, which rewrites list.loaded as it goes. */
struct refresh {
	uint32_t read;
	uint32_t written;
	/* A new object may have the address of one that has gone. */
	bool verify;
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

static bool make_accessible(void *start, const void *end)
{
	char *page = (char *)((uintptr_t)start & -mark_page_size());

	return !mprotect(page, (const char *)end - page,
			 PROT_READ | PROT_WRITE);
}

/* Makes the element @index of each array accessible. */
static bool make_room(uint32_t index)
{
	struct mark_objects *all = &list->objects;
	uint32_t count = nr_accessible + STEP;

	if (index < nr_accessible)
		return true;
	if (!make_accessible(list, all->map.objects + count) ||
	    !make_accessible(all->records, all->records + count) ||
	    !make_accessible(all->uploaded_start,
			     all->uploaded_start + count) ||
	    !make_accessible(list->known, list->known + count) ||
	    !make_accessible(list->loaded, list->loaded + count))
		return false;
	nr_accessible = count;
	return true;
}

/* Returns 0 if the arrays can have an element @index, or a negative errno. */
static int reserve(uint32_t index)
{
	if (index == MARKPOOL_MAX_OBJECTS)
		return mark_fail(ENOSPC, "cannot name more than %d objects",
				 MARKPOOL_MAX_OBJECTS);
	if (!list) {
		void *mapping = mmap(NULL, sizeof(*list), PROT_NONE,
				     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		list = mapping == MAP_FAILED ? NULL : mapping;
	}
	if (!list || !make_room(index))
		return mark_fail(ENOMEM, "no memory for the list of objects");
	return 0;
}

/* The index of an object with @key that is not loaded now, or NO_INDEX. */
static int find_unloaded(uint64_t key)
{
	int index = list->buckets[key % BUCKETS] - 1;

	while (index >= 0 && (list->known[index].key != key ||
			      objects->map.objects[index].start))
		index = list->known[index].next - 1;
	return index;
}

/* Returns the new object's index, or a negative errno. */
static int add(const struct mark_image *image, uint64_t key)
{
	uint32_t index = objects->map.nr_objects;
	const struct markpool_object *record;
	int error = reserve(index);
	uint32_t nr_rows;

	if (error)
		return error;
	record = mark_image_record(image, &nr_rows);
	if (!record)
		return mark_fail(ENOMEM, "no memory for the unwind table of %s",
				 image->name);
	list->known[index] =
		(struct known){ key, list->buckets[key % BUCKETS] };
	list->buckets[key % BUCKETS] = index + 1;
	objects->records[index] = record;
	markpool_codemap_add(&objects->map, record, mark_record_rows(record),
			     nr_rows);
	if (listener)
		listener(index, record);
	return (int)index;
}

/* Returns the index that the object of @info now has, or NO_INDEX. */
static int place(struct refresh *refresh, const struct dl_phdr_info *info)
{
	struct mark_image image;
	uint64_t key;
	int index;

	if (!mark_image_read(&image, info))
		return NO_INDEX;
	key = mark_image_key(&image);
	/*
	 * A reloaded object keeps its index, if a build id shows it is the
	 * same.
	 */
	index = image.build_id_size ? find_unloaded(key) : NO_INDEX;
	if (index < 0)
		index = add(&image, key);
	if (index < 0) {
		refresh->error = index;
		return NO_INDEX;
	}
	markpool_codemap_place(&objects->map, index, image.cfi.code);
	return index;
}

static bool is_same(const struct refresh *refresh, const struct loaded *loaded,
		    const struct dl_phdr_info *info)
{
	struct mark_image image;

	if (loaded->headers != info->dlpi_phdr)
		return false;
	if (!refresh->verify || loaded->index == NO_INDEX)
		return true;
	return mark_image_read(&image, info) &&
	       image.cfi.code == objects->map.objects[loaded->index].start &&
	       mark_image_key(&image) == list->known[loaded->index].key;
}

static void unload(const struct loaded *loaded)
{
	if (loaded->index != NO_INDEX)
		markpool_codemap_place(&objects->map, loaded->index, 0);
}

/*
 * Matches the loader's next object with our list. The loader only appends to
 * its list and removes from it. So those of ours that come before the match
 * have been unloaded, and if there is no match, all the rest have.
 */
static int visit(struct dl_phdr_info *info, size_t size, void *data)
{
	struct refresh *refresh = data;
	int error;

	while (refresh->read < nr_loaded) {
		struct loaded old = list->loaded[refresh->read++];

		if (!is_same(refresh, &old, info)) {
			unload(&old);
			continue;
		}
		if (old.index == NO_INDEX && refresh->verify)
			old.index = place(refresh, info);
		list->loaded[refresh->written++] = old;
		return 0;
	}
	error = reserve(refresh->written);
	if (error) {
		refresh->error = error;
		return 1;
	}
	list->loaded[refresh->written++] =
		(struct loaded){ info->dlpi_phdr, place(refresh, info) };
	return 0;
}

/*
 * The whole refresh runs as the first callback of a walk, which is to say under
 * the loader's lock. That lock is recursive, holds the objects in place, and
 * cannot be taken in the wrong order, as one of our own could.
 */
static int refresh_locked(struct dl_phdr_info *info, size_t size, void *data)
{
	bool added = info->dlpi_adds != adds, removed = info->dlpi_subs != subs;
	struct refresh *refresh = data;

	refresh->error = reserve(0);
	if (refresh->error)
		return 1;
	__atomic_store_n(&objects, &list->objects, __ATOMIC_RELEASE);
	if (added || removed || failed) {
		refresh->verify = (added && removed) || failed;
		dl_iterate_phdr(visit, refresh);
		while (refresh->read < nr_loaded)
			unload(&list->loaded[refresh->read++]);
		nr_loaded = refresh->written;
	}
	adds = info->dlpi_adds;
	subs = info->dlpi_subs;
	failed = refresh->error;
	return 1;
}

int mark_objects_refresh(void)
{
	struct refresh refresh = { 0 };
	int error;

	dl_iterate_phdr(refresh_locked, &refresh);
	error = mark_sandboxed ? 0 : mark_objects_sync();
	return refresh.error ? refresh.error : error;
}

static int listen_locked(struct dl_phdr_info *info, size_t size, void *data)
{
	listener = data;
	for (uint32_t i = 0; listener && objects && i < objects->map.nr_objects;
	     i++)
		listener(i, objects->records[i]);
	return 1;
}

void mark_objects_listen(void (*added)(uint32_t index,
				       const struct markpool_object *record))
{
	dl_iterate_phdr(listen_locked, added);
}
