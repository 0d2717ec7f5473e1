// SPDX-License-Identifier: MIT
/*
 * Follows the entry points that an allocator such as jemalloc has of its own.
 *
 * We cannot export these names, as programs test for them to learn which
 * allocator they have. So where there is such an allocator, and only then, the
 * callers' tables of imports are rewritten to point at our wrappers.
 */
#include "run/intercept/imports.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>

#include "core/segments.h"
#include "kernel/region.h"
#include "run/intercept/heap.h"
#include "run/intercept/mallocx.h"
#include "run/libc.h"
#include "run/policy.h"

/* None has more than four arguments, and all of those travel in registers. */
typedef uintptr_t entry_function(uintptr_t a, uintptr_t b, uintptr_t c,
				 uintptr_t d);

enum shape {
	NEW, /* (size, ...) */
	ZEROED, /* (count, size) */
	RESIZE, /* (block, size, ...) */
	DELETE, /* (block, ...) */
};

#define PREFIXED(X, prefix)        \
	X(prefix##malloc, NEW)     \
	X(prefix##calloc, ZEROED)  \
	X(prefix##realloc, RESIZE) \
	X(prefix##free, DELETE)

/* Each form of an operator, for an object and for an array. */
#define OPERATORS(X, one, many, shape)               \
	X(one, shape)                                \
	X(many, shape)                               \
	X(one##RKSt9nothrow_t, shape)                \
	X(many##RKSt9nothrow_t, shape)               \
	X(one##St11align_val_t, shape)               \
	X(many##St11align_val_t, shape)              \
	X(one##St11align_val_tRKSt9nothrow_t, shape) \
	X(many##St11align_val_tRKSt9nothrow_t, shape)

#define ENTRIES(X)                           \
	X(mallocx, NEW)                      \
	X(rallocx, RESIZE)                   \
	X(xallocx, RESIZE)                   \
	X(dallocx, DELETE)                   \
	X(sdallocx, DELETE)                  \
	PREFIXED(X, je_)                     \
	PREFIXED(X, mi_)                     \
	PREFIXED(X, tc_)                     \
	OPERATORS(X, _Znwm, _Znam, NEW)      \
	OPERATORS(X, _ZdlPv, _ZdaPv, DELETE) \
	X(_ZdlPvm, DELETE)                   \
	X(_ZdaPvm, DELETE)                   \
	X(_ZdlPvmSt11align_val_t, DELETE)    \
	X(_ZdaPvmSt11align_val_t, DELETE)

#define INDEX(name, shape) ENTRY_##name,
enum {
	ENTRIES(INDEX) NR_ENTRIES
};

static entry_function *targets[NR_ENTRIES];
static bool any_target;

/* Our pool serves malloc(), though the program was linked with jemalloc. */
static bool replaces_jemalloc;

/* Changes the arguments of a refused call so that it fails in its own way. */
static void report(enum shape shape, uintptr_t *a, uintptr_t *b,
		   const void *from)
{
	uintptr_t *size = shape == NEW ? a : b;
	size_t bytes = shape == ZEROED ? *a * *b : *size;

	if (shape != DELETE && !policy_admit(bytes, from, false))
		*size = PTRDIFF_MAX;
	else if (shape >= RESIZE && *a)
		policy_freeing((void *)*a, from, false);
}

#define WRAPPER(name, shape)                                                \
	static uintptr_t wrap_##name(uintptr_t a, uintptr_t b, uintptr_t c, \
				     uintptr_t d)                           \
	{                                                                   \
		if (!heap_is_quiet(shape == DELETE) && !self.in_allocator)  \
			report(shape, &a, &b, __builtin_return_address(0)); \
		return targets[ENTRY_##name](a, b, c, d);                   \
	}
ENTRIES(WRAPPER)

#define ROW(name, shape) { #name, wrap_##name },
static const struct {
	const char *name;
	entry_function *wrapper;
} entries[NR_ENTRIES] = { ENTRIES(ROW) };

/* The C++ runtime's operators and libmark's call malloc(), where we see them. */
static bool needs_following(const char *name, const void *function)
{
	const char *path = libc_object_path(function);

	if (!path || !*path)
		return false;
	return *name != '_' || (path == libc_object_path(heap_next_malloc()) &&
				!strstr(path, "/libmark-malloc."));
}

void imports_start(void)
{
	for (int at = 0; at < NR_ENTRIES; at++) {
		void *function = dlsym(RTLD_DEFAULT, entries[at].name);

		if (function && needs_following(entries[at].name, function)) {
			targets[at] = function;
			any_target = true;
		}
	}
	replaces_jemalloc = targets[ENTRY_mallocx] &&
			    strstr(libc_object_path(heap_next_malloc()) ?: "",
				   "/libmark-malloc.");
	/* The program must not find our failures there. */
	dlerror();
}

bool imports_follow(uintptr_t start, size_t length)
{
	for (int at = 0; at < NR_ENTRIES; at++)
		if ((uintptr_t)targets[at] - start < length)
			return true;
	return false;
}

/* The loader has made the whole pages of PT_GNU_RELRO read-only. */
static void store(const struct dl_phdr_info *object, entry_function **place,
		  entry_function *wrapper)
{
	const uintptr_t mask = -mark_page_size(),
			page = (uintptr_t)place & mask;
	bool locked = false;

	mark_for_each_segment(segment, object, PT_GNU_RELRO) {
		uintptr_t start = mark_segment_start(object, segment);

		locked = page >= (start & mask) &&
			 page < ((start + segment->p_memsz) & mask);
	}
	if (locked && mprotect((void *)page, -mask, PROT_READ | PROT_WRITE)) {
		sensor_tell(RUN_DOUBT, "the imports of %s cannot be followed",
			    object->dlpi_name);
		return;
	}
	*place = wrapper;
	if (locked)
		mprotect((void *)page, -mask, PROT_READ);
}

static void redirect_table(const struct dl_phdr_info *object, Elf64_Sxword tag,
			   Elf64_Sxword size_tag)
{
	const Elf64_Sym *symbols =
		(const Elf64_Sym *)mark_dynamic_entry(object, DT_SYMTAB);
	const char *names = (const char *)mark_dynamic_entry(object, DT_STRTAB);
	const Elf64_Rela *table =
		(const Elf64_Rela *)mark_dynamic_entry(object, tag);
	size_t count = mark_dynamic_entry(object, size_tag) / sizeof(*table);

	if (!symbols || !names || !table)
		return;
	for (const Elf64_Rela *at = table; at < table + count; at++) {
		const Elf64_Sym *symbol = &symbols[ELF64_R_SYM(at->r_info)];
		entry_function **place =
			(entry_function **)(object->dlpi_addr + at->r_offset);
		any_function *substitute;

		if (!symbol->st_name || at->r_addend)
			continue;
		substitute =
			replaces_jemalloc ?
				mallocx_substitute(names + symbol->st_name) :
				NULL;
		if (substitute) {
			store(object, place, (entry_function *)substitute);
			continue;
		}
		for (int entry = 0; entry < NR_ENTRIES; entry++)
			if (targets[entry] && !strcmp(names + symbol->st_name,
						      entries[entry].name))
				store(object, place, entries[entry].wrapper);
	}
}

static int redirect(struct dl_phdr_info *object, size_t size, void *start)
{
	if (!mark_segment_at(object, (uintptr_t)start, 1))
		return 0;
	redirect_table(object, DT_RELA, DT_RELASZ);
	redirect_table(object, DT_JMPREL, DT_PLTRELSZ);
	return 1;
}

void imports_redirect(uintptr_t start)
{
	if (any_target)
		dl_iterate_phdr(redirect, (void *)start);
}
