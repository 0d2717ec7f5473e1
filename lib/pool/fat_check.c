// SPDX-License-Identifier: MIT
/* The invariants of the fat heap's pages, and of the caller's cache. */
#include "pool/fat.h"

/* Whether @list is a sound one of at most @most blocks; if so, of how many. */
static bool count_list(const struct heap *heap,
		       const struct mark_heap_link *list, size_t most,
		       size_t *count)
{
	for (*count = 0; list; list = list->next)
		if (++*count > most || !heap_contains(heap, list) ||
		    !mark_heap_link_sound(list, heap->slim.key))
			return false;
	return true;
}

/* Returns what is wrong with @page, or NULL. */
static const char *page_fault(const struct fat *fat, const struct page *page)
{
	size_t size = heap_class_bytes(page->cls % MARK_HEAP_CLASSES);
	size_t count;

	if (page->cls >= fat->heap.paged || page->nr_cut > page->capacity ||
	    page->capacity * size > slim_bytes(page))
		return "impossible page";
	if (page->nr_free >= page->nr_cut)
		return "an empty page was kept";
	if (!count_list(&fat->heap, page->free, page->nr_free, &count) ||
	    count != page->nr_free)
		return "broken free list in a page";
	for (size_t i = 0; i < page->nr_cut; i++) {
		const char *block = page->blocks + i * size + CELL;
		const struct mark_heap_header *header =
			mark_heap_header_of(block);
		uint32_t tag = MARK_READ(header->tag);

		if (header->info != block - (const char *)page ||
		    (tag >> 31 && tag != slim_tag(&fat->heap.slim, page->cls)))
			return "a header in a page was overwritten";
	}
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
		*used += (page->nr_cut - page->nr_free) *
			 heap_class_bytes(page->cls);
		overhead += slim_bytes(page) -
			    page->capacity * heap_class_bytes(page->cls);
		queued += page->nr_free || page->nr_cut < page->capacity;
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
	size_t count, granted = 0;

	for (size_t cls = 0; cls < MARK_HEAP_CLASSES; cls++) {
		if (!count_list(heap, cache->fast.head[cls], cache->limit[cls],
				&count) ||
		    count != fat_held(cache, cls))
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
