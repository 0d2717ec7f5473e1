/* SPDX-License-Identifier: MIT */
/* What the unwinder needs of one loaded object, from its program headers. */
#ifndef MARK_UNWIND_IMAGE_H
#define MARK_UNWIND_IMAGE_H

#include <link.h>

#include "unwind/cfi.h"

/**
 * struct mark_image - A loaded object
 * @name: As the loader has it: "" for the program, and perhaps relative.
 * @build_id: Its GNU build id.
 * @build_id_size: The id's length, or as much of it as a record holds.
 * @build_id_offset: Where the id is in its file.
 * @segments: Its program headers.
 * @nr_segments: Their number.
 * @bias: What the loader added to its addresses.
 * @cfi: Its code and its call frame information.
 */
struct mark_image {
	const char *name;
	const uint8_t *build_id;
	uint32_t build_id_size;
	uint64_t build_id_offset;
	const Elf64_Phdr *segments;
	size_t nr_segments;
	uintptr_t bias;
	struct mark_cfi cfi;
};

/* Returns false if the object has no code that a frame could name. */
bool mark_image_read(struct mark_image *image, const struct dl_phdr_info *info);

/* A hash of its name, build id and length, by which to know it again. */
uint64_t mark_image_key(const struct mark_image *image);

/*
 * Makes the object's record, followed by its @nr_rows rows, in a mapping that
 * is kept for good. Returns NULL with errno set if there is no memory.
 */
const struct markpool_object *mark_image_record(const struct mark_image *image,
						uint32_t *nr_rows);

static inline const struct markpool_row *
mark_record_rows(const struct markpool_object *record)
{
	return (const struct markpool_row *)((const char *)record +
					     record->size);
}

#endif /* MARK_UNWIND_IMAGE_H */
