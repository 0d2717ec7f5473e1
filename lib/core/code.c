// SPDX-License-Identifier: MIT
/* Which code a stack overflow may abandon, and which may be holding a lock. */
#include "core/code.h"

#include <string.h>

#include "core/segments.h"

#define RANGES_MAX 16

struct range {
	uintptr_t start;
	uintptr_t end;
};

static struct range libraries[RANGES_MAX];
static size_t nr_libraries;

/* The linker defines these two. */
extern const char abandonable_start[] __asm__("__start_mark_abandonable")
	__attribute__((visibility("hidden")));
extern const char abandonable_end[] __asm__("__stop_mark_abandonable")
	__attribute__((visibility("hidden")));

/*
 * The archive's code is all in .text.sorted.mark.1, which the linker places
 * between these two functions. So they bound libmark inside a program.
 */
static __attribute__((section(".text.sorted.mark.0"))) int archive_start(void)
{
	return 0;
}

static __attribute__((section(".text.sorted.mark.2"))) int archive_end(void)
{
	return 2;
}

static bool may_hold_locks(const char *path)
{
	static const char prefixes[][12] = {
		"libc.so", "ld-linux", "linux-vdso", "libmark-", "libmark.so",
	};
	const char *name = basename(path);

	for (size_t i = 0; i < sizeof(prefixes) / sizeof(*prefixes); i++)
		if (!strncmp(name, prefixes[i], strlen(prefixes[i])))
			return true;
	return false;
}

static int note_library(struct dl_phdr_info *info, size_t size, void *unused)
{
	if (!may_hold_locks(info->dlpi_name))
		return 0;
	mark_for_each_segment(segment, info, PT_LOAD) {
		uintptr_t start = mark_segment_start(info, segment);

		if (segment->p_flags & PF_X && nr_libraries < RANGES_MAX)
			libraries[nr_libraries++] =
				(struct range){ start,
						start + segment->p_memsz };
	}
	return 0;
}

void mark_code_survey(void)
{
	libraries[nr_libraries++] = (struct range){ (uintptr_t)archive_start,
						    (uintptr_t)archive_end };
	dl_iterate_phdr(note_library, NULL);
}

bool mark_code_abandonable(uintptr_t pc)
{
	if (pc >= (uintptr_t)abandonable_start &&
	    pc < (uintptr_t)abandonable_end)
		return true;
	for (size_t i = 0; i < nr_libraries; i++)
		if (pc >= libraries[i].start && pc < libraries[i].end)
			return false;
	return true;
}
