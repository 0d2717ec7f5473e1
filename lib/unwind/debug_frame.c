// SPDX-License-Identifier: MIT
/*
 * Reads .debug_frame, where code that is built with -g and without unwind tables
 * is described. The file is read and not mapped: under mlockall() a mapping would
 * bring in all of it, and one that shrinks meanwhile would raise SIGBUS.
 */
#include "unwind/debug_frame.h"

#include <sys/mman.h>
#include <sys/param.h>

#include "kernel/sys.h"
#include "unwind/dwarf.h"

#define SECTION_NAME ".debug_frame"

/* How many section headers are read at a time. The caller's stack may be small. */
#define BATCH 16

static bool read_at(int fd, void *to, size_t size, uint64_t offset)
{
	return mark_sys(pread64, fd, to, size, offset) == (long)size;
}

static bool file_holds(int fd, uint64_t offset, const void *bytes, size_t size)
{
	char piece[256];

	for (size_t at = 0; at < size; at += sizeof(piece)) {
		size_t length = MIN(size - at, sizeof(piece));

		if (!read_at(fd, piece, length, offset + at) ||
		    memcmp(piece, (const char *)bytes + at, length))
			return false;
	}
	return true;
}

/* Whether @fd is the file of @image, which may have been rebuilt since. */
static bool is_file_of(int fd, const Elf64_Ehdr *file,
		       const struct mark_image *image)
{
	return file_holds(fd, file->e_phoff, image->segments,
			  image->nr_segments * sizeof(*image->segments)) &&
	       file_holds(fd, image->build_id_offset, image->build_id,
			  image->build_id_size);
}

/* Rules out most sections, so that few names have to be read. */
static bool may_be_it(const Elf64_Shdr *section)
{
	return section->sh_type == SHT_PROGBITS && !section->sh_flags &&
	       section->sh_size > MARK_SMALLEST_FDE &&
	       section->sh_size <= INT32_MAX;
}

static bool find_section(int fd, const Elf64_Ehdr *file, Elf64_Shdr *found)
{
	Elf64_Shdr batch[BATCH], names;

	for (size_t i = 0; i < file->e_shnum; i++) {
		if (i % BATCH == 0 &&
		    !read_at(fd, batch,
			     MIN(file->e_shnum - i, BATCH) * sizeof(names),
			     file->e_shoff + i * sizeof(names)))
			return false;
		*found = batch[i % BATCH];
		if (may_be_it(found) &&
		    read_at(fd, &names, sizeof(names),
			    file->e_shoff + file->e_shstrndx * sizeof(names)) &&
		    file_holds(fd, names.sh_offset + found->sh_name,
			       SECTION_NAME, sizeof(SECTION_NAME)))
			return true;
	}
	return false;
}

static void sift_down(struct mark_debug_function *heap, size_t at, size_t count)
{
	struct mark_debug_function moved = heap[at];

	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		child += child + 1 < count &&
			 heap[child + 1].start > heap[child].start;
		if (heap[child].start <= moved.start)
			break;
		heap[at] = heap[child];
	}
	heap[at] = moved;
}

/* Heapsort, since qsort() calls malloc(). */
static void sort(struct mark_debug_function *functions, size_t count)
{
	for (size_t at = count / 2; at--;)
		sift_down(functions, at, count);
	while (count-- > 1) {
		struct mark_debug_function last = functions[0];

		functions[0] = functions[count];
		functions[count] = last;
		sift_down(functions, 0, count);
	}
}

size_t mark_debug_frame_index(const struct mark_debug_frame *debug,
			      const struct mark_image *image,
			      struct mark_debug_function *functions)
{
	struct dwarf_input in = { .at = debug->bytes,
				  .end = debug->bytes + debug->size };
	size_t count = 0;

	while (in.at < in.end) {
		uint32_t entry = in.at - debug->bytes;
		uint64_t link, address, start;
		struct dwarf_input body = dwarf_entry(&in, &link);

		address = dwarf_fixed(&body, 8);
		start = image->bias + address - image->cfi.code;
		/* A function that the linker has discarded is left at 0. */
		if (dwarf_fixed(&body, 8) && link < debug->size && address &&
		    start < image->cfi.length)
			functions[count++] =
				(struct mark_debug_function){ start, entry };
	}
	sort(functions, count);
	return count;
}

/* One mapping has the list of functions, and then the section. */
static size_t list_bytes(size_t section_size)
{
	return section_size / MARK_SMALLEST_FDE *
	       sizeof(struct mark_debug_function);
}

static void load(struct mark_debug_frame *debug, const struct mark_image *image,
		 int fd, const Elf64_Shdr *section)
{
	size_t size = section->sh_size;
	struct mark_debug_function *functions;
	uint8_t *bytes;

	functions = mmap(NULL, list_bytes(size) + size, PROT_READ | PROT_WRITE,
			 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (functions == MAP_FAILED)
		return;
	bytes = (uint8_t *)functions + list_bytes(size);
	*debug = (struct mark_debug_frame){ .bytes = bytes,
					    .size = size,
					    .functions = functions };
	if (read_at(fd, bytes, size, section->sh_offset))
		debug->count = mark_debug_frame_index(debug, image, functions);
}

void mark_debug_frame_read(struct mark_debug_frame *debug,
			   const struct mark_image *image, const char *path)
{
	int saved = errno;
	int fd = mark_sys_open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
	Elf64_Shdr section;
	Elf64_Ehdr file;

	if (fd >= 0) {
		if (read_at(fd, &file, sizeof(file), 0) &&
		    find_section(fd, &file, &section) &&
		    is_file_of(fd, &file, image))
			load(debug, image, fd, &section);
		mark_sys(close, fd);
	}
	errno = saved;
}

void mark_debug_frame_free(const struct mark_debug_frame *debug)
{
	if (debug->functions)
		munmap(debug->functions, list_bytes(debug->size) + debug->size);
}
