// SPDX-License-Identifier: GPL-2.0-only
/* A process's profile: its call trees, and the memory that it takes. */
#include <linux/mm.h>
#include <linux/vmalloc.h>
#include <common/calltree.h>

#include "../quota.h"
#include "profile.h"

/*
 * Returns @bytes of zeroes, at least one, from the quota of @profile's user; or
 * an error pointer: -ENOSPC or -ENOMEM.
 */
void *markpool_profile_alloc(struct markpool_profile *profile, size_t bytes)
{
	kuid_t uid = profile->uid;
	void *memory;
	int err;

	bytes = PAGE_ALIGN(bytes);
	err = markpool_quota_take(uid, MARKPOOL_RESOURCE_PROFILE_BYTES, bytes);
	if (err)
		return ERR_PTR(err);
	memory = __vmalloc(bytes,
			   GFP_KERNEL_ACCOUNT | __GFP_ZERO | __GFP_NOWARN);
	if (!memory) {
		markpool_quota_return(uid, MARKPOOL_RESOURCE_PROFILE_BYTES,
				      bytes);
		return ERR_PTR(-ENOMEM);
	}
	profile->bytes += bytes;
	return memory;
}

/* Undoes markpool_profile_alloc() of @bytes. @memory may be NULL. */
void markpool_profile_free(struct markpool_profile *profile, const void *memory,
			   size_t bytes)
{
	if (!memory)
		return;
	bytes = PAGE_ALIGN(bytes);
	vfree(memory);
	profile->bytes -= bytes;
	markpool_quota_return(profile->uid, MARKPOOL_RESOURCE_PROFILE_BYTES,
			      bytes);
}

/*
 * Gives a locked @profile the tree @part, unless it has it. @capacity is a
 * power of two. Returns 0, -ENOSPC or -ENOMEM.
 */
int markpool_profile_add_tree(struct markpool_profile *profile,
			      enum markpool_part part, u32 capacity)
{
	struct markpool_tree *tree;

	lockdep_assert_held(profile->guard);
	if (profile->trees[part])
		return 0;
	tree = markpool_profile_alloc(profile, MARKPOOL_TREE_BYTES(capacity));
	if (IS_ERR(tree))
		return PTR_ERR(tree);
	markpool_tree_init(tree, capacity);

	mutex_lock(&profile->lock);
	profile->trees[part] = tree;
	mutex_unlock(&profile->lock);
	return 0;
}

/**
 * markpool_profile_part() - Find what a reader may copy of one part
 * @profile: The profile, under its own lock or its process's.
 * @part: Which part.
 * @offset: Where in it to start.
 * @bytes: The most that is wanted, and on return what there is.
 *
 * Return: The data, in which no node is a hole. NULL if there is none.
 */
const char *markpool_profile_part(const struct markpool_profile *profile,
				  enum markpool_part part, size_t offset,
				  size_t *bytes)
{
	struct markpool_tree *tree = profile->trees[part];
	const size_t node = sizeof(struct markpool_node);
	size_t size = tree ? markpool_tree_size(tree) * node : 0;

	if (part == MARKPOOL_PART_OBJECTS)
		size = profile->objects_bytes;
	*bytes = offset < size ? min(*bytes, size - offset) : 0;
	if (!*bytes)
		return NULL;
	if (!tree)
		return profile->objects + offset;

	/* A hole's writer has interrupts off, and two stores to go. */
	for (size_t i = offset / node; i * node < offset + *bytes; i++)
		smp_cond_load_acquire(&tree->nodes[i].frame, VAL);
	return (const char *)tree->nodes + offset;
}

static void shrink_tree(struct markpool_profile *profile,
			enum markpool_part part)
{
	struct markpool_tree *tree = profile->trees[part];
	u32 size = markpool_tree_size(tree);
	struct markpool_tree *copy;

	if (size > tree->capacity / 2)
		return;
	copy = markpool_profile_alloc(profile, MARKPOOL_TREE_BYTES(size));
	if (IS_ERR(copy))
		return;
	copy->capacity = size;
	copy->claimed = size;
	memcpy(copy->nodes, tree->nodes, size * sizeof(*tree->nodes));

	mutex_lock(&profile->lock);
	profile->trees[part] = copy;
	mutex_unlock(&profile->lock);
	markpool_profile_free(profile, tree,
			      MARKPOOL_TREE_BYTES(tree->capacity));
}

/* Gives back the room that the trees left empty, once nothing adds to them. */
void markpool_profile_shrink_trees(struct markpool_profile *profile)
{
	for (int part = 0; part < MARKPOOL_NR_PARTS; part++)
		if (profile->trees[part])
			shrink_tree(profile, part);
}
