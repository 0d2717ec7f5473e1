// SPDX-License-Identifier: MIT
/*
 * Follows the entry points that an allocator such as jemalloc has of its own.
 *
 * We cannot export these names, as programs test for them to learn which
 * allocator they have. So where there is such an allocator, and only then, the
 * callers' tables of imports are rewritten to point at our wrappers. If our pool has
 * displaced the allocator, they point at substitutes.c's functions instead.
 */
#include "run/intercept/imports.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>

#include "core/segments.h"
#include "kernel/region.h"
#include "run/intercept/heap.h"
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
	ENTRIES(INDEX) ENTRY_sallocx,
	NR_ENTRIES
};

/* The allocator's own functions, and what their callers are to call instead. */
static entry_function *targets[NR_ENTRIES], *replacements[NR_ENTRIES];
static bool any_target;

/* Whether libmark-malloc serves malloc(). */
static bool pooled;

/* Records a call. If the policy refuses it, its size becomes one that must fail. */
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
			report(shape, &a, &b, CALLER);                      \
		return targets[ENTRY_##name](a, b, c, d);                   \
	}
ENTRIES(WRAPPER)

#define ROW(name, shape) { #name, wrap_##name },
static const struct {
	const char *name;
	entry_function *wrapper;
} entries[NR_ENTRIES] = { ENTRIES(ROW){ "sallocx", NULL } };

/* Whether @function, called @name, is one of a shared allocator's. */
static bool is_allocators(const char *name, const void *function,
			  const char *malloc_path)
{
	const char *path = libc_object_path(function);

	if (!path || !*path)
		return false;
	if (*name != '_')
		return true;
	/* The C++ runtime's operators and libmark-malloc's end in our malloc(). */
	if (pooled)
		return path != malloc_path && !strstr(path, "/libstdc++.") &&
		       !strstr(path, "/libc++");
	return path == malloc_path;
}

void imports_start(void)
{
	const char *malloc_path = libc_object_path(heap_next_malloc());

	pooled = malloc_path && strstr(malloc_path, "/libmark-malloc.");
	for (int at = 0; at < NR_ENTRIES && (pooled || sensor.record); at++) {
		const char *name = entries[at].name;
		void *function = dlsym(RTLD_DEFAULT, name);

		if (!function || !is_allocators(name, function, malloc_path))
			continue;
		targets[at] = function;
		replacements[at] = pooled ? substitute_for(name) : NULL;
		if (!replacements[at] && sensor.record)
			replacements[at] = entries[at].wrapper;
		any_target = true;
	}
	/* The program's dlerror() must not report our failed lookups. */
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

static bool defines(const struct dl_phdr_info *object, int entry)
{
	return mark_segment_at(object, (uintptr_t)targets[entry], 1);
}

/* Whether @name is a function of mimalloc's or tcmalloc's that handles blocks. */
static bool handles_blocks(const struct dl_phdr_info *object, const char *name)
{
	static const char *const words[] = { "alloc",	 "free",     "new",
					     "delete",	 "dup",	     "size",
					     "memalign", "realpath", "expand" };
	int family = !strncmp(name, "mi_", 3) ? ENTRY_mi_malloc :
						ENTRY_tc_malloc;

	if (strncmp(name, entries[family].name, 3) != 0 || !targets[family] ||
	    defines(object, family))
		return false;
	for (size_t at = 0; at < sizeof(words) / sizeof(*words); at++)
		if (strstr(name, words[at]))
			return true;
	return false;
}

/*
 * Such functions are too many to substitute, and the program would crash when a
 * block crossed between them and the pool. So one that has not begun ends here.
 */
static void refuse(const char *name)
{
	sensor_tell(
		RUN_REFUSE,
		"it calls %s(), which cannot share blocks with markpool's malloc(); check it without --pin",
		name);
	if (!sensor.started && sensor.board)
		libc()->_exit(MARK_EXIT_REFUSED);
}

/* An allocator's calls of itself stay as they are, but for displaced operators. */
static entry_function *replacement_for(const struct dl_phdr_info *object,
				       const char *name)
{
	for (int at = 0; at < NR_ENTRIES; at++)
		if (targets[at] && !strcmp(name, entries[at].name) &&
		    (!defines(object, at) || (pooled && *name == '_')))
			return replacements[at];
	return NULL;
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
		const char *name =
			names + symbols[ELF64_R_SYM(at->r_info)].st_name;
		entry_function *replacement;

		if (!*name || at->r_addend)
			continue;
		if (pooled && handles_blocks(object, name))
			refuse(name);
		replacement = replacement_for(object, name);
		if (replacement)
			store(object,
			      (void *)(object->dlpi_addr + at->r_offset),
			      replacement);
	}
}

/* Redirects the object that holds @start, or with NULL each object. */
static int redirect(struct dl_phdr_info *object, size_t size, void *start)
{
	if (start && !mark_segment_at(object, (uintptr_t)start, 1))
		return 0;
	redirect_table(object, DT_RELA, DT_RELASZ);
	redirect_table(object, DT_JMPREL, DT_PLTRELSZ);
	return !!start;
}

void imports_redirect(uintptr_t start)
{
	if (any_target)
		dl_iterate_phdr(redirect, (void *)start);
}

static int count_loads(struct dl_phdr_info *object, size_t size, void *loads)
{
	*(uint64_t *)loads = object->dlpi_adds;
	return 1;
}

void imports_redirect_all(void)
{
	static uint64_t loads;
	uint64_t before = loads;

	if (any_target)
		dl_iterate_phdr(count_loads, &loads);
	if (loads != before)
		dl_iterate_phdr(redirect, NULL);
}
