// SPDX-License-Identifier: MIT
/*
 * Makes a lookup of malloc() in libc itself find what the program calls: ours,
 * or a wrapper that stands in front of ours.
 *
 * A plug-in that is loaded with RTLD_DEEPBIND looks in its own dependencies
 * first, and so does dlsym() on libc's handle. Either would get glibc's free(),
 * and hand it our blocks from strdup(). So change the values in libc's table of
 * symbols. No code is touched, and no call costs more.
 */
#include "malloc/deepbind.h"

#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <string.h>
#include <sys/mman.h>

#include "core/error.h"
#include "core/segments.h"
#include "kernel/region.h"

static const char *const names[] = {
	"malloc",
	"__libc_malloc",
	"calloc",
	"__libc_calloc",
	"realloc",
	"__libc_realloc",
	"free",
	"__libc_free",
	"memalign",
	"__libc_memalign",
	"valloc",
	"__libc_valloc",
	"pvalloc",
	"__libc_pvalloc",
	"aligned_alloc",
	"posix_memalign",
	"malloc_usable_size",
};

#define NAMES (sizeof(names) / sizeof(names[0]))

/* @addresses has the first definition of each name in the global scope. */
struct redirection {
	const void *in_libc;
	const void *addresses[NAMES];
};

/* The start of DT_GNU_HASH. A Bloom filter, buckets and chains follow. */
struct hash_table {
	uint32_t nr_buckets;
	uint32_t first_symbol;
	uint32_t bloom_words;
	uint32_t bloom_shift;
	Elf64_Addr bloom[];
};

struct symbols {
	Elf64_Addr base;
	Elf64_Sym *table;
	const char *names;
	const struct hash_table *hash;
};

static void redirect(const struct symbols *libc, const char *name,
		     const void *address)
{
	const struct hash_table *table = libc->hash;
	const uint32_t *buckets = (uint32_t *)&table->bloom[table->bloom_words];
	const uint32_t *chains = buckets + table->nr_buckets;
	uint32_t hash = 5381;

	for (const char *c = name; *c; c++)
		hash = hash * 33 + *c;
	for (uint32_t i = buckets[hash % table->nr_buckets]; i; i++) {
		if (!strcmp(libc->names + libc->table[i].st_name, name))
			libc->table[i].st_value =
				(uintptr_t)address - libc->base;
		if (chains[i - table->first_symbol] & 1)
			break;
	}
}

/*
 * Changes the pages of the symbol table alone. On arm64 its segment also holds
 * libc's code, which would lose PROT_BTI. The table ends where the names begin.
 */
static int protect(const struct symbols *libc, const Elf64_Phdr *segment,
		   int more)
{
	uintptr_t start = (uintptr_t)libc->table & -mark_page_size();

	return mprotect((void *)start, (uintptr_t)libc->names - start,
			PROT_READ | more |
				(segment->p_flags & PF_W ? PROT_WRITE : 0) |
				(segment->p_flags & PF_X ? PROT_EXEC : 0));
}

/* Returns 0 to go on to the next object, 1 when done, or -1. */
static int visit(struct dl_phdr_info *object, size_t size, void *data)
{
	const struct redirection *redirection = data;
	struct symbols libc = { .base = object->dlpi_addr };
	const Elf64_Phdr *segment;

	if (!mark_segment_at(object, (uintptr_t)redirection->in_libc, 1))
		return 0;
	libc.table = (void *)mark_dynamic_entry(object, DT_SYMTAB);
	libc.names = (void *)mark_dynamic_entry(object, DT_STRTAB);
	libc.hash = (void *)mark_dynamic_entry(object, DT_GNU_HASH);
	segment = mark_segment_at(object, (uintptr_t)libc.table, 1);
	if (!segment || !libc.hash || libc.names < (const char *)libc.table ||
	    segment != mark_segment_at(object, (uintptr_t)libc.names, 1) ||
	    protect(&libc, segment, PROT_WRITE))
		return -1;
	for (size_t i = 0; i < NAMES; i++)
		redirect(&libc, names[i], redirection->addresses[i]);
	protect(&libc, segment, 0);
	return 1;
}

void deepbind_redirect(void)
{
	struct redirection redirection = { .in_libc = gnu_get_libc_version() };

	for (size_t i = 0; i < NAMES; i++)
		redirection.addresses[i] = dlsym(RTLD_DEFAULT, names[i]);
	if (dl_iterate_phdr(visit, &redirection) != 1)
		mark_warn(
			"cannot write to libc's symbols: plug-ins loaded with RTLD_DEEPBIND are not supported");
}
