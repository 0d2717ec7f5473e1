// SPDX-License-Identifier: MIT
/* Finds out whether the program has memory that does not come from the pool. */
#include "run/allocator.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

#include "heap/divert.h"
#include "run/channel.h"
#include "run/libc.h"
#include "run/symtab.h"
#include "seal/late.h"

#define PROBE_BYTES 40
/* A wrapper may put a header and a trailer around the block. */
#define PROBE_SLACK 256

static const char *const replaced[] = { "malloc", "_Znwm", NULL };
static const char *const private_entries[] = {
	"mallocx",  "je_malloc", "_rjem_malloc", "tc_malloc", "mi_malloc",
	"rpmalloc", NULL
};

/* The first of those that the program itself defines. */
static const char *own_entry;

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
	static const struct mark_observer probe = { probe_admit, probe_served,
						    probe_freeing };
	uintptr_t block;

	mark_default_observe(&probe);
	mark_divert_begin();
	probe_block = 0;
	/* The block is kept, as the program may not be ready to free one. */
	block = (uintptr_t)allocate(PROBE_BYTES);
	mark_divert_end();
	mark_default_observe(&mark_late.supervisor->observer);
	return probe_block && block - probe_block <= PROBE_SLACK;
}

static void check_definition(const char *symbol, uintptr_t address)
{
	if (!comes_from_pool((void *(*)(size_t))address))
		refuse("%s is not under markctl's control: the program has its own",
		       strcmp(symbol, "malloc") ? "operator new" : symbol);
}

/* A program that only takes a function's address has a stub of that name. */
static void check_exported(const char *symbol)
{
	const void *function = dlsym(RTLD_DEFAULT, symbol);
	const ElfW(Sym) *entry = NULL;
	Dl_info info;

	if (function &&
	    dladdr1(function, &info, (void **)&entry, RTLD_DL_SYMENT) &&
	    !strstr(info.dli_fname, "libmark-malloc.so") &&
	    !(entry && entry->st_shndx == SHN_UNDEF))
		check_definition(symbol, (uintptr_t)function);
}

static const char *find_name(const char *const names[], const char *name)
{
	while (*names && (**names != *name || strcmp(*names, name) != 0))
		names++;
	return *names;
}

static void check_own(const char *name, uintptr_t address)
{
	if (find_name(replaced, name))
		check_definition(name, address);
	own_entry = own_entry ?: find_name(private_entries, name);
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

struct survey {
	int copies; /* of libmark */
	const char *allocator; /* the path of a library that is one */
};

static int survey_object(struct dl_phdr_info *info, size_t size, void *data)
{
	static const char *const allocators[] = { "/libjemalloc",
						  "/libtcmalloc",
						  "/libmimalloc",
						  "/librpmalloc", NULL };
	struct survey *survey = data;

	for (const char *const *name = allocators; *name; name++)
		if (strstr(info->dlpi_name, *name))
			survey->allocator = info->dlpi_name;
	for (const ElfW(Phdr) *at = info->dlpi_phdr;
	     at < info->dlpi_phdr + info->dlpi_phnum; at++)
		if (at->p_type == PT_NOTE)
			survey->copies += count_note(
				(const char *)(info->dlpi_addr + at->p_vaddr),
				at->p_memsz, at->p_align == 8 ? 8 : 4);
	return 0;
}

/* Returns the path of a library that is an allocator, or NULL. */
static const char *check_objects(void)
{
	struct survey survey = { 0 };

	dl_iterate_phdr(survey_object, &survey);
	if (survey.copies > 1)
		refuse("it has a static copy of libmark: link it with libmark.so");
	return survey.allocator;
}

void allocator_check_replaced(void)
{
	check_objects();
	for (const char *const *name = replaced; *name; name++)
		check_exported(*name);
	symtab_visit(check_own);
}

/* Each has a libc of its own, which no preload stands in front of. */
static bool has_other_namespace(void)
{
	const struct r_debug_extended *at = dlsym(RTLD_NEXT, "_r_debug");

	while (at && at->base.r_version >= 2 && (at = at->r_next))
		if (at->base.r_map)
			return true;
	return false;
}

void allocator_check_private(void)
{
	const char *library = check_objects();

	if (has_other_namespace())
		library = "the libc of a dlmopen() namespace";
	if (library || own_entry)
		refuse("it can allocate through %s, which is not under markctl's control",
		       library ?: own_entry);
}
