/* SPDX-License-Identifier: MIT */
/* The program headers of a loaded object, as dl_iterate_phdr() gives it. */
#ifndef MARK_CORE_SEGMENTS_H
#define MARK_CORE_SEGMENTS_H

#include <link.h>
#include <mark/base.h>

/* The first segment of @type from @from on, or NULL. */
static inline const Elf64_Phdr *
mark_segment_from(const struct dl_phdr_info *object, const Elf64_Phdr *from,
		  Elf64_Word type)
{
	for (; from < object->dlpi_phdr + object->dlpi_phnum; from++)
		if (from->p_type == type)
			return from;
	return NULL;
}

/* Declares @segment, and points it at each of @object's of @type in turn. */
#define mark_for_each_segment(segment, object, type)          \
	for (const Elf64_Phdr *segment = (object)->dlpi_phdr; \
	     (segment = mark_segment_from(object, segment, type)); segment++)

/* Where @segment is in memory. */
static inline uintptr_t mark_segment_start(const struct dl_phdr_info *object,
					   const Elf64_Phdr *segment)
{
	return object->dlpi_addr + segment->p_vaddr;
}

/* The loaded segment that holds all @size bytes at @address, or NULL. */
static inline const Elf64_Phdr *
mark_segment_at(const struct dl_phdr_info *object, uintptr_t address,
		size_t size)
{
	mark_for_each_segment(segment, object, PT_LOAD) {
		uintptr_t offset =
			address - mark_segment_start(object, segment);

		if (offset < segment->p_memsz &&
		    size <= segment->p_memsz - offset)
			return segment;
	}
	return NULL;
}

/* The value of @tag in the dynamic section, as the loader left it, or 0. */
static inline uintptr_t mark_dynamic_entry(const struct dl_phdr_info *object,
					   Elf64_Sxword tag)
{
	mark_for_each_segment(segment, object, PT_DYNAMIC) {
		const Elf64_Dyn *entry =
			(const Elf64_Dyn *)mark_segment_start(object, segment);

		for (; entry->d_tag != DT_NULL; entry++)
			if (entry->d_tag == tag)
				return entry->d_un.d_ptr;
	}
	return 0;
}

#endif /* MARK_CORE_SEGMENTS_H */
