// SPDX-License-Identifier: MIT
/* Finds out whether the program has memory that does not come from the pool. */
#include "run/allocator.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

#include "pool/aside.h"
#include "run/channel.h"
#include "run/libc.h"
#include "seal/late.h"

#define PROBE_BYTES 40
/* A wrapper may put a header and a trailer around the block. */
#define PROBE_SLACK 256

static MARK_TLS uintptr_t probe_block;

static bool probe_admit(size_t bytes)
{
	return true;
}

static void probe_served(void *block, size_t bytes)
{
	if (bytes <= PROBE_BYTES + PROBE_SLACK)
		probe_block = (uintptr_t)block;
}

static void probe_freeing(void *block)
{
}

/* Many programs define an operator new that only counts, and calls malloc. */
static bool comes_from_pool(void *(*allocate)(size_t bytes))
{
	static const struct mark_watcher probe = { probe_admit, probe_served,
						   probe_freeing };
	uintptr_t block;

	mark_default_watch(&probe);
	probe_block = 0;
	/* The block is kept, as the program may not be ready to free one. */
	block = (uintptr_t)allocate(PROBE_BYTES);
	mark_default_watch(&mark_late.supervisor->watcher);
	return probe_block && block - probe_block <= PROBE_SLACK;
}

/* A program that only takes a function's address has a stub of that name. */
static void check_function(const char *symbol, const char *name)
{
	void *function = dlsym(RTLD_DEFAULT, symbol);
	const ElfW(Sym) *entry = NULL;
	Dl_info info;

	if (!function ||
	    !dladdr1(function, &info, (void **)&entry, RTLD_DL_SYMENT) ||
	    strstr(info.dli_fname, "libmark-malloc.so") ||
	    (entry && entry->st_shndx == SHN_UNDEF) ||
	    comes_from_pool(function))
		return;
	refuse("%s is not under markctl's control: the program has its own",
	       name);
}

/* Returns 1 if the segment holds the note that lib/pool/default.c leaves. */
static int count_note(const char *at, size_t size, size_t align)
{
	const char *end = at + size;

	while (at + sizeof(ElfW(Nhdr)) <= end) {
		const ElfW(Nhdr) *note = (const ElfW(Nhdr) *)at;

		if (note->n_namesz == sizeof("markpool") &&
		    !strcmp((const char *)(note + 1), "markpool"))
			return 1;
		at += mark_align_up(sizeof(*note) + note->n_namesz, align) +
		      mark_align_up(note->n_descsz, align);
	}
	return 0;
}

static int count_libmark(struct dl_phdr_info *info, size_t size, void *data)
{
	int *copies = data;

	for (const ElfW(Phdr) *at = info->dlpi_phdr;
	     at < info->dlpi_phdr + info->dlpi_phnum; at++)
		if (at->p_type == PT_NOTE)
			*copies += count_note(
				(const char *)(info->dlpi_addr + at->p_vaddr),
				at->p_memsz, at->p_align == 8 ? 8 : 4);
	return 0;
}

static void check_copies(void)
{
	int copies = 0;

	dl_iterate_phdr(count_libmark, &copies);
	if (copies > 1)
		refuse("it has a static copy of libmark, whose pool and seal markctl cannot see: link it with libmark.so");
}

void allocator_check_replaced(void)
{
	check_copies();
	check_function("malloc", "malloc");
	check_function("_Znwm", "operator new");
}

void allocator_check_private(void)
{
	static const char *const names[] = { "mallocx", "je_malloc",
					     "tc_malloc", "mi_malloc",
					     "rpmalloc" };

	/* The loader allocates the message for each name that it lacks. */
	mark_aside_begin();
	for (size_t at = 0; at < sizeof(names) / sizeof(*names); at++)
		if (dlsym(RTLD_DEFAULT, names[at]))
			refuse("not all its allocation is under markctl's control: it has an allocator with %s()",
			       names[at]);
	/* The first call takes the message, and the second frees it. */
	while (dlerror())
		;
	mark_aside_end();
	check_copies();
}
