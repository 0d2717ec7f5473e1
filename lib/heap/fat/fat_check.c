// SPDX-License-Identifier: MIT
/* The invariants of the fat heap's pages, and of the caller's cache. */
#include "heap/fat/fat.h"

/* Whether @list is a sound one of exactly @count blocks of @cls. */
static bool list_sound(const struct fat *fat, const struct mark_heap_link *list,
		       size_t cls, size_t count)
{
	uint64_t key = fat->heap.slim.key;

	for (; list; list = list->next) {
		if (!count || !heap_contains(&fat->heap, list))
			return false;
		if (mark_heap_class_of(list, key) == TAG_UNCUT)
			return count == (fat_page_end(fat) -
					 mark_heap_header_of(list)->info) /
						heap_class_bytes(cls);
		if (!mark_heap_link_sound(list, key))
			return false;
		count--;
	}
	return !count;
}

/* Another thread may be cutting the page meanwhile. */
static bool headers_sound(const struct slim *slim, const struct page *page)
{
	for (size_t i = 0; i < page->capacity; i++) {
		const char *block = page->blocks + i * page->size + CELL;
		const struct mark_heap_header *header =
			mark_heap_header_of(block);
		uint32_t tag = __atomic_load_n(&header->tag, __ATOMIC_ACQUIRE);

		if (header->info != block - (const char *)page)
			return false;
		if (tag >> 31 && tag != slim_tag(slim, page->cls))
			return tag == slim_tag(slim, TAG_UNCUT);
	}
	return true;
}

/* Returns what is wrong with @page, or NULL. */
static const char *page_fault(const struct fat *fat, const struct page *page)
{
	if (page->cls >= fat->heap.paged ||
	    page->size != heap_class_bytes(page->cls) ||
	    (size_t)page->capacity * page->size > slim_bytes(page))
		return "impossible page";
	if (page->nr_free >= page->capacity)
		return "an empty page was kept";
	if (!list_sound(fat, page->free, page->cls, page->nr_free))
		return "broken free list in a page";
	if (!headers_sound(&fat->heap.slim, page))
		return "a header in a page was overwritten";
	return NULL;
}

/* Whether the rings hold exactly the @count pages that have blocks to give. */
static bool rings_sound(const struct fat *fat, size_t count)
{
	for (size_t cls = 0; cls < fat->heap.paged; cls++) {
		const struct page *page = fat->pages[cls];

		while (page) {
			if (!count-- || page->cls != cls ||
			    !heap_contains(&fat->heap, page->next) ||
			    page->next->prev != page)
				return false;
			page = page->next == fat->pages[cls] ? NULL :
							       page->next;
		}
	}
	return !count;
}

static int check_pages(const struct fat *fat, size_t *used)
{
	const struct heap *heap = &fat->heap;
	const struct slim *slim = &heap->slim;
	size_t overhead = 0, queued = 0;

	for (size_t at = slim->first; at < slim->top;
	     at += slim_bytes(&slim->cells[at]) / CELL) {
		const struct page *page = (struct page *)&slim->cells[at];
		uint32_t tag = MARK_READ(slim->cells[at - 1].tag);
		const char *fault;

		if (tag == slim_tag(slim, TAG_CACHE))
			overhead += slim_bytes(page);
		if (tag != slim_tag(slim, TAG_PAGE))
			continue;
		fault = page_fault(fat, page);
		if (fault)
			return mark_heap_unsound(heap, page, fault);
		*used += (page->capacity - page->nr_free) * page->size;
		overhead += slim_bytes(page) - page->capacity * page->size;
		queued += page->nr_free > 0;
	}
	if (!rings_sound(fat, queued))
		return mark_heap_unsound(heap, heap, "broken ring of pages");
	if (overhead != heap->overhead)
		return mark_heap_unsound(heap, heap, "wrong count of overhead");
	return 0;
}

static int check_cache(const struct fat *fat, const struct cache *cache)
{
	const struct heap *heap = &fat->heap;
	size_t granted = 0;

	for (size_t cls = 0; cls < MARK_HEAP_CLASSES; cls++) {
		if (cache->fast.room[cls] > cache->limit[cls] ||
		    !list_sound(fat, cache->fast.head[cls], cls,
				fat_held(cache, cls)))
			return mark_heap_unsound(heap, cache->fast.head[cls],
						 "broken free list in a cache");
		granted += cache->limit[cls] * heap_class_bytes(cls);
	}
	if (granted != cache->granted || granted > FAT_CACHE_MAX ||
	    fat->granted > fat->budget)
		return mark_heap_unsound(heap, cache,
					 "a cache is over its bound");
	return 0;
}

int mark_fat_check(struct heap *heap, size_t *used)
{
	struct fat *fat = (struct fat *)heap;
	const struct cache *cache = fat_cache(fat);

	return check_pages(fat, used) ?: cache ? check_cache(fat, cache) : 0;
}
