/* SPDX-License-Identifier: MIT */
/* The fat heap's pages. The caller holds the lock, and counts what is used. */
#ifndef MARK_POOL_FAT_PAGE_H
#define MARK_POOL_FAT_PAGE_H

#include "pool/fat.h"

_Static_assert((sizeof(struct page) + CELL) % MARK_ALIGN == 0,
	       "a page's first block is aligned");

static inline bool page_is_exhausted(const struct page *page)
{
	return !page->nr_free && page->nr_cut == page->capacity;
}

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
	*page = (struct page){ .capacity = capacity, .cls = cls };
	fat->heap.overhead += slim_bytes(page) - capacity * size;
	page_enqueue(fat, page);
	return page;
}

static __attribute__((noinline)) void
page_destroy(struct fat *fat, struct page *page, size_t size)
{
	page_dequeue(fat, page);
	fat->heap.overhead -= slim_bytes(page) - page->capacity * size;
	mark_slim_give(&fat->heap.slim, page);
}

/* Cuts @count more blocks, and links them in the order of their addresses. */
MARK_INLINE struct mark_heap_link *page_cut(struct page *page, size_t size,
					    size_t count, uint64_t key)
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

/* The block after @block on its list. */
MARK_INLINE struct mark_heap_link *
fat_follow(const struct fat *fat, const struct mark_heap_link *block)
{
	if (mark_unlikely(!mark_heap_link_sound(block, fat->heap.slim.key)))
		mark_slim_damaged(&fat->heap.slim, block);
	return block->next;
}

/* Parts the first @count blocks from the others that came back. */
MARK_INLINE void page_part(struct fat *fat, struct page *page, size_t count)
{
	struct mark_heap_link *last = page->free;

	page->nr_free -= count;
	while (--count)
		last = fat_follow(fat, last);
	page->free = fat_follow(fat, last);
	mark_heap_set_link(last, NULL, fat->heap.slim.key);
}

/* Takes a list of at most *@count blocks from @page, and sets *@count. */
MARK_INLINE struct mark_heap_link *page_take(struct fat *fat, struct page *page,
					     size_t size, size_t *count)
{
	struct mark_heap_link *list = page->free;
	size_t batch = fat_min(*count, fat->batch);

	if (!list) {
		*count = fat_min(batch, page->capacity - page->nr_cut);
		list = page_cut(page, size, *count, fat->heap.slim.key);
	} else if (page->nr_free <= *count) {
		/* However long the list is, it moves as one. */
		*count = page->nr_free;
		page->nr_free = 0;
		page->free = NULL;
	} else {
		*count = batch;
		page_part(fat, page, batch);
	}
	if (page_is_exhausted(page))
		page_dequeue(fat, page);
	return list;
}

/* Returns false if that was the end of the page. */
MARK_INLINE bool page_give(struct fat *fat, struct mark_heap_link *block,
			   size_t size)
{
	size_t offset = mark_heap_header_of(block)->info;
	struct page *page = (struct page *)((char *)block - offset);

	if (mark_unlikely(offset > FAT_PAGE_MAX + sizeof(*page)))
		mark_slim_damaged(&fat->heap.slim, block);
	page_verify(fat, page);
	if (mark_unlikely(page_is_exhausted(page)))
		page_enqueue(fat, page);
	mark_heap_set_link(block, page->free, fat->heap.slim.key);
	page->free = block;
	if (mark_likely(++page->nr_free != page->nr_cut))
		return true;
	page_destroy(fat, page, size);
	return false;
}

#endif /* MARK_POOL_FAT_PAGE_H */
