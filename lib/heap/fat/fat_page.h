/* SPDX-License-Identifier: MIT */
/* The fat heap's pages. The caller holds the lock, and counts what is used. */
#ifndef MARK_HEAP_FAT_PAGE_H
#define MARK_HEAP_FAT_PAGE_H

#include "heap/fat/fat.h"

_Static_assert((sizeof(struct page) + CELL) % MARK_ALIGN == 0,
	       "a page's first block is aligned");

/* At the back, so that it gathers more blocks before its turn comes. */
static inline void page_enqueue(struct fat *fat, struct page *page)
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

static inline void page_dequeue(struct fat *fat, const struct page *page)
{
	page->prev->next = page->next;
	page->next->prev = page->prev;
	if (fat->pages[page->cls] == page)
		fat->pages[page->cls] = page->next == page ? NULL : page->next;
}

/* A write past the end of the block before would have met the tag first. */
MARK_INLINE void page_verify(const struct fat *fat, const struct page *page)
{
	if (mark_heap_class_of(page, fat->heap.slim.key) != TAG_PAGE)
		mark_slim_damaged(&fat->heap.slim, page);
}

MARK_INLINE struct page *page_create(struct fat *fat, size_t cls, size_t size)
{
	uint32_t capacity = (uint32_t)fat->page_bytes / (uint32_t)size;
	struct page *page = heap_take(
		&fat->heap, sizeof(*page) + capacity * size, TAG_PAGE);

	if (!page)
		return NULL;
	*page = (struct page){
		.free = (struct mark_heap_link *)(page->blocks + CELL),
		.nr_free = capacity,
		.capacity = capacity,
		.cls = cls,
		.size = size,
	};
	*mark_heap_header_of(page->free) = (struct mark_heap_header){
		.tag = slim_tag(&fat->heap.slim, TAG_UNCUT),
		.info = sizeof(*page) + CELL,
	};
	fat->heap.overhead += slim_bytes(page) - capacity * size;
	page_enqueue(fat, page);
	return page;
}

static __attribute__((noinline)) void page_destroy(struct fat *fat,
						   struct page *page)
{
	page_dequeue(fat, page);
	fat->heap.overhead -= slim_bytes(page) - page->capacity * page->size;
	mark_slim_give(&fat->heap.slim, page);
}

/* The block after @block on a list of blocks of @size bytes, cut if need be. */
MARK_INLINE struct mark_heap_link *
fat_follow(const struct fat *fat, struct mark_heap_link *block, size_t size)
{
	uint64_t key = fat->heap.slim.key;
	struct mark_heap_link *next;

	if (mark_heap_class_of(block, key) == TAG_UNCUT) {
		next = mark_heap_cut(block, size, fat_page_end(fat));
		mark_heap_set_link(block, next, key);
		return next;
	}
	if (mark_unlikely(!mark_heap_link_sound(block, key)))
		mark_slim_damaged(&fat->heap.slim, block);
	return block->next;
}

/* Parts the first @count blocks of @page from the others. */
MARK_INLINE void page_part(struct fat *fat, struct page *page, size_t count)
{
	struct mark_heap_link *last = page->free;
	size_t size = page->size;

	page->nr_free -= count;
	while (--count)
		last = fat_follow(fat, last, size);
	page->free = fat_follow(fat, last, size);
	mark_heap_set_link(last, NULL, fat->heap.slim.key);
}

/*
 * Takes a list of at most *@count blocks from @page, and sets *@count. If that
 * cannot be all, it is half as many, which leaves room for them to come back.
 */
MARK_INLINE struct mark_heap_link *page_take(struct fat *fat, struct page *page,
					     size_t *count)
{
	struct mark_heap_link *list = page->free;

	if (page->nr_free > *count) {
		*count = fat_min(*count / 2 + 1, fat->batch);
		page_part(fat, page, *count);
		return list;
	}
	/* However long the list is, it moves as one. */
	*count = page->nr_free;
	page->nr_free = 0;
	page->free = NULL;
	page_dequeue(fat, page);
	return list;
}

MARK_INLINE struct page *page_of(const struct mark_heap_link *block)
{
	return (struct page *)((char *)block -
			       mark_heap_header_of(block)->info);
}

/*
 * Gives back @count blocks of one page, which are linked from @first to @last.
 * Returns false if that was the end of the page.
 */
MARK_INLINE bool page_give(struct fat *fat, struct mark_heap_link *first,
			   struct mark_heap_link *last, uint32_t count)
{
	struct page *page = page_of(first);
	uint64_t key = fat->heap.slim.key;
	uint32_t nr_free;

	if (mark_unlikely((size_t)((char *)first - (char *)page) >
			  FAT_PAGE_MAX + sizeof(*page)))
		mark_slim_damaged(&fat->heap.slim, first);
	page_verify(fat, page);
	nr_free = page->nr_free + count;
	page->nr_free = nr_free;
	mark_heap_set_link(last, page->free, key);
	page->free = first;
	if (mark_unlikely(nr_free == count))
		page_enqueue(fat, page);
	if (mark_likely(nr_free != page->capacity))
		return true;
	page_destroy(fat, page);
	return false;
}

#endif /* MARK_HEAP_FAT_PAGE_H */
