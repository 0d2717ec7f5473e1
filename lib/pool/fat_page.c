// SPDX-License-Identifier: MIT
/* Where the fat heap's caches get their blocks, and where they return them. */
#include "pool/fat.h"

_Static_assert((sizeof(struct page) + CELL) % MARK_ALIGN == 0,
	       "a page's first block is aligned");

/* What a change of page costs, in blocks. */
#define PAGE_EFFORT 2

static struct page *page_of(struct mark_heap_link *block)
{
	return (struct page *)((char *)block -
			       mark_heap_header_of(block)->info);
}

static bool is_exhausted(const struct page *page)
{
	return !page->nr_free && page->nr_cut == page->capacity;
}

/* At the back, so that it gathers more blocks before its turn comes. */
static void enqueue(struct fat *fat, struct page *page)
{
	struct page *first = fat->pages[page->cls];

	if (!first) {
		fat->pages[page->cls] = page;
		page->next = page;
		page->prev = page;
		return;
	}
	page->next = first;
	page->prev = first->prev;
	first->prev->next = page;
	first->prev = page;
}

static void dequeue(struct fat *fat, const struct page *page)
{
	page->prev->next = page->next;
	page->next->prev = page->prev;
	if (fat->pages[page->cls] == page)
		fat->pages[page->cls] = page->next == page ? NULL : page->next;
}

static struct page *new_page(struct fat *fat, size_t cls, size_t size)
{
	uint32_t capacity = (uint32_t)fat->page_bytes / (uint32_t)size;
	struct page *page = mark_heap_take(
		&fat->heap, sizeof(*page) + capacity * size, TAG_PAGE);

	if (!page)
		return NULL;
	page->free = NULL;
	page->nr_free = 0;
	page->nr_cut = 0;
	page->capacity = capacity;
	page->cls = cls;
	fat->heap.overhead += slim_bytes(page) - capacity * size;
	enqueue(fat, page);
	return page;
}

static void release_page(struct fat *fat, struct page *page, size_t size)
{
	dequeue(fat, page);
	fat->heap.overhead -= slim_bytes(page) - page->capacity * size;
	mark_slim_give(&fat->heap.slim, page);
}

/* Cuts @count more blocks, and links them in the order of their addresses. */
static struct mark_heap_link *cut(struct page *page, size_t size, size_t count,
				  uint64_t key)
{
	size_t first = sizeof(*page) + CELL + page->nr_cut * size;
	size_t offset = first + count * size;
	struct mark_heap_link *list = NULL;

	page->nr_cut += count;
	do {
		struct mark_heap_link *block;

		offset -= size;
		block = (struct mark_heap_link *)((char *)page + offset);
		mark_heap_header_of(block)->info = offset;
		mark_heap_set_link(block, list, key);
		list = block;
	} while (offset != first);
	return list;
}

static struct mark_heap_link *take_from(struct fat *fat, struct page *page,
					size_t size, ptrdiff_t room,
					size_t *bytes)
{
	struct mark_heap_link *list = page->free;
	uint64_t key = fat->heap.slim.key;
	size_t count = page->nr_free;

	if (!count) {
		count = page->capacity - page->nr_cut;
		if (count > (size_t)fat->effort)
			count = fat->effort;
	}
	if ((ptrdiff_t)(count * size) > room)
		count = 1;
	if (!list) {
		list = cut(page, size, count, key);
	} else if (count == page->nr_free) {
		page->free = NULL;
		page->nr_free = 0;
	} else {
		if (!mark_heap_link_sound(list, key))
			mark_slim_damaged(&fat->heap.slim, list);
		page->free = list->next;
		page->nr_free--;
		mark_heap_set_link(list, NULL, key);
	}
	if (is_exhausted(page))
		dequeue(fat, page);
	*bytes = count * size;
	return list;
}

struct mark_heap_link *mark_fat_take(struct fat *fat, size_t cls,
				     ptrdiff_t room, size_t *bytes)
{
	size_t size = heap_class_bytes(cls);
	struct page *page = fat->pages[cls] ?: new_page(fat, cls, size);

	if (!page)
		return NULL;
	/* A write past the end of the block before would have met this first. */
	if (mark_heap_class_of(page, fat->heap.slim.key) != TAG_PAGE)
		mark_slim_damaged(&fat->heap.slim, page);
	return take_from(fat, page, size, room, bytes);
}

/*
 * Blocks that follow each other on a list tend to share a page. Such a run is
 * linked already, and moves as one. Returns its bytes.
 */
static size_t give_run(struct fat *fat, struct mark_heap_link **list,
		       size_t size, int *effort)
{
	struct mark_heap_link *first = *list, *next = first, *last;
	const struct slim *slim = &fat->heap.slim;
	struct page *page = page_of(first);
	uint64_t key = slim->key;
	size_t count = 0;
	size_t span;

	if (mark_heap_header_of(first)->info > FAT_PAGE_MAX + sizeof(*page) ||
	    mark_heap_class_of(page, key) != TAG_PAGE)
		mark_slim_damaged(slim, first);
	span = slim_bytes(page);
	do {
		last = next;
		if (!mark_heap_link_sound(last, key))
			mark_slim_damaged(slim, last);
		next = last->next;
	} while (++count < (size_t)*effort &&
		 (uintptr_t)next - (uintptr_t)page < span);
	*list = next;
	*effort -= count + PAGE_EFFORT;
	if (is_exhausted(page))
		enqueue(fat, page);
	mark_heap_set_link(last, page->free, key);
	page->free = first;
	page->nr_free += count;
	if (page->nr_free == page->nr_cut) {
		release_page(fat, page, size);
		*effort = 0;
	}
	return count * size;
}

size_t mark_fat_give(struct fat *fat, struct mark_heap_link **list, size_t cls,
		     int *effort)
{
	struct slim *slim = &fat->heap.slim;
	struct mark_heap_link *block = *list;
	size_t size = heap_class_bytes(cls);
	size_t bytes = 0;

	if (cls < fat->heap.paged) {
		while (*list && *effort > 0)
			bytes += give_run(fat, list, size, effort);
	} else if (block) {
		if (!mark_heap_link_sound(block, slim->key))
			mark_slim_damaged(slim, block);
		*list = block->next;
		mark_slim_give(slim, block);
		*effort = 0;
		bytes = size;
	}
	fat->heap.used -= bytes;
	return bytes;
}
