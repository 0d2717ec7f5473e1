// SPDX-License-Identifier: GPL-2.0-only
/* The objects that a process has loaded, and their unwind tables. */
#include <linux/limits.h>
#include <linux/nospec.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <common/codemap.h>

#include "objects.h"

#define RECORD_MAX (sizeof(struct markpool_object) + PATH_MAX)

/* Rows are copied and checked in batches, between chances to reschedule. */
#define ROWS_BATCH 1024U

int markpool_objects_init(struct markpool_profile *profile)
{
	struct markpool_codemap *map;

	map = markpool_profile_alloc(profile, sizeof(*map));
	if (IS_ERR(map))
		return PTR_ERR(map);
	profile->map = map;
	return 0;
}

/* Copies a record and checks its form, since root may be the list's reader. */
static struct markpool_object *
record_from_user(const struct markpool_object __user *from)
{
	struct markpool_object *record;
	u32 size;

	if (get_user(size, &from->size))
		return ERR_PTR(-EFAULT);
	if (size <= sizeof(*record) || size > RECORD_MAX || size % 8)
		return ERR_PTR(-EINVAL);
	record = memdup_user(from, size);
	if (IS_ERR(record))
		return record;
	if (record->size != size || !markpool_object_fits(record) ||
	    record->build_id_size > sizeof(record->build_id) ||
	    !memchr(record->path, 0, size - sizeof(*record))) {
		kfree(record);
		return ERR_PTR(-EINVAL);
	}
	return record;
}

/* Any rows are safe to unwind by. The check only tells their maker of a bug. */
static int rows_from_user(struct markpool_row *rows,
			  const struct markpool_row __user *from, u32 count)
{
	for (u32 i = 0; i < count; i++) {
		if (i % ROWS_BATCH == 0) {
			u32 batch = min(count - i, ROWS_BATCH);

			cond_resched();
			if (copy_from_user(rows + i, from + i,
					   batch * sizeof(*rows)))
				return -EFAULT;
		}
		if ((u8)rows[i].rule > MARKPOOL_RULE_DETOUR ||
		    (i && rows[i].start <= rows[i - 1].start))
			return -EINVAL;
	}
	return 0;
}

static int list_append(struct markpool_profile *profile,
		       const struct markpool_object *record)
{
	size_t used = profile->objects_bytes;
	size_t old_room = profile->objects_room;
	char *old = profile->objects;
	size_t room = old_room;
	char *list = old;

	if (used + record->size > room) {
		room = roundup_pow_of_two(max(used + record->size, PAGE_SIZE));
		list = markpool_profile_alloc(profile, room);
		if (IS_ERR(list))
			return PTR_ERR(list);
		if (old)
			memcpy(list, old, used);
	}
	memcpy(list + used, record, record->size);

	mutex_lock(&profile->lock);
	profile->objects = list;
	profile->objects_room = room;
	profile->objects_bytes += record->size;
	mutex_unlock(&profile->lock);
	if (list != old)
		markpool_profile_free(profile, old, old_room);
	return 0;
}

static int add_record(struct markpool_profile *profile,
		      const struct markpool_object *record,
		      const struct markpool_row __user *from, u32 nr_rows)
{
	size_t bytes = array_size(nr_rows, sizeof(struct markpool_row));
	struct markpool_row *rows = NULL;
	int err;

	if (nr_rows) {
		rows = markpool_profile_alloc(profile, bytes);
		if (IS_ERR(rows))
			return PTR_ERR(rows);
	}
	err = rows_from_user(rows, from, nr_rows) ?:
						    list_append(profile, record);
	if (err)
		markpool_profile_free(profile, rows, bytes);
	else
		markpool_codemap_add(profile->map, record, rows, nr_rows);
	return err;
}

/*
 * Appends an object from user memory. The profile's guard must be held. Returns
 * 0, or a negative errno as struct markpool_object_add describes.
 */
int markpool_objects_add(struct markpool_profile *profile,
			 const struct markpool_object_add *add)
{
	struct markpool_object *record;
	int err;

	lockdep_assert_held(profile->guard);
	if (add->index < profile->map->nr_objects)
		return -EEXIST;
	if (add->index > profile->map->nr_objects)
		return -EINVAL;
	if (add->index == MARKPOOL_MAX_OBJECTS)
		return -ENOSPC;

	record = record_from_user(u64_to_user_ptr(add->object));
	if (IS_ERR(record))
		return PTR_ERR(record);
	err = add_record(profile, record, u64_to_user_ptr(add->rows),
			 add->nr_rows);
	kfree(record);
	return err;
}

/**
 * markpool_objects_place() - Say where an object's code is
 * @profile: The profile, with its process locked.
 * @index: The object.
 * @start: Its address, or 0 for nowhere.
 *
 * Return: 0, -ENOENT, or -EINVAL if the code would not be in user space.
 */
int markpool_objects_place(struct markpool_profile *profile, u32 index,
			   u64 start)
{
	struct markpool_codemap *map = profile->map;

	lockdep_assert_held(profile->guard);
	if (index >= map->nr_objects)
		return -ENOENT;
	index = array_index_nospec(index, map->nr_objects);
	if (start > TASK_SIZE_MAX - map->objects[index].length)
		return -EINVAL;
	markpool_codemap_place(map, index, start);
	return 0;
}

/* Frees the code map, which no handler may be using. The object list stays. */
void markpool_objects_drop_tables(struct markpool_profile *profile)
{
	const struct markpool_codemap *map = profile->map;

	if (!map)
		return;
	for (u32 i = 0; i < map->nr_objects; i++)
		markpool_profile_free(profile, map->objects[i].rows,
				      map->objects[i].nr_rows *
					      sizeof(struct markpool_row));
	markpool_profile_free(profile, map, sizeof(*map));
	profile->map = NULL;
}
