// SPDX-License-Identifier: MIT
/*
 * Reads the identity and the unwind table of code that another process has mapped.
 *
 * libmark makes tables from an object in memory, so the parts that it reads are
 * laid out here as the loader would have them. They come from the file if that can
 * be had: to read the process's memory would bring in pages whose faults we are to
 * report. Either is the process's word, and is not trusted.
 */
#include "monitor/library_file.h"

#include <fcntl.h>
#include <glib.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/segments.h"
#include "seal/maps.h"
#include "unwind/image.h"

/* A frame has no room for a larger address. */
#define MAX_VADDR (1ULL << 40)

/* No real object has this much read-only data, so a larger segment is ignored. */
#define MAX_SEGMENT_BYTES (2ULL << 30)

struct reader {
	int fd;
	uint64_t header; /* the object's address in memory, or 0 for a file */
	struct dl_phdr_info copy; /* the layout in our own memory */
	uint64_t low; /* the lowest address in its program headers */
	uint64_t high;
};

/* The vDSO is the same as ours. */
static void open_memory(struct reader *reader,
			const struct code_mapping *mapping)
{
	bool is_vdso = *mapping->name == '[';
	g_autofree char *path = g_strdup_printf(
		"/proc/%u/mem", is_vdso ? (uint32_t)getpid() : mapping->tid);

	reader->header = is_vdso ? getauxval(AT_SYSINFO_EHDR) : mapping->header;
	reader->fd = reader->header ? open(path, O_RDONLY | O_CLOEXEC) : -1;
}

static bool read_at(const struct reader *reader, void *to, size_t bytes,
		    uint64_t offset)
{
	return pread(reader->fd, to, bytes, (off_t)(reader->header + offset)) ==
	       (ssize_t)bytes;
}

static Elf64_Phdr *read_headers(struct reader *reader)
{
	g_autofree Elf64_Phdr *segments = NULL;
	Elf64_Ehdr header;

	if (!read_at(reader, &header, sizeof(header), 0) ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
	    header.e_ident[EI_CLASS] != ELFCLASS64)
		return NULL;
	segments = g_new(Elf64_Phdr, header.e_phnum);
	if (!read_at(reader, segments, header.e_phnum * sizeof(*segments),
		     header.e_phoff))
		return NULL;
	reader->copy.dlpi_phdr = segments;
	reader->copy.dlpi_phnum = header.e_phnum;
	reader->low = UINT64_MAX;
	mark_for_each_segment(segment, &reader->copy, PT_LOAD) {
		if (segment->p_vaddr >= MAX_VADDR ||
		    segment->p_memsz >= MAX_VADDR)
			return NULL;
		reader->low =
			MIN(reader->low, segment->p_vaddr & -getpagesize());
		reader->high =
			MAX(reader->high, segment->p_vaddr + segment->p_memsz);
	}
	return reader->low < reader->high ? g_steal_pointer(&segments) : NULL;
}

/* Reads in @part; or if @whole, the loaded segment that it lies in. */
static void copy_in(const struct reader *reader, const Elf64_Phdr *part,
		    bool whole)
{
	const struct dl_phdr_info *copy = &reader->copy;
	const Elf64_Phdr *load = mark_segment_at(
		copy, mark_segment_start(copy, part), part->p_memsz);
	uintptr_t start, page;
	size_t bytes;

	if (!load)
		return;
	part = whole ? load : part;
	start = mark_segment_start(copy, part);
	page = start & -(uintptr_t)getpagesize();
	bytes = MIN(part->p_filesz, part->p_memsz);
	if (bytes < MAX_SEGMENT_BYTES &&
	    !mprotect((void *)page, start + bytes - page,
		      PROT_READ | PROT_WRITE))
		read_at(reader, (void *)start, bytes,
			reader->header ? part->p_vaddr - reader->low :
					 part->p_offset);
}

/* Finds what the loader added to the addresses of the segment that @mapping maps. */
static bool find_bias(const struct reader *reader,
		      const struct code_mapping *mapping, __u64 *bias)
{
	mark_for_each_segment(segment, &reader->copy, PT_LOAD) {
		if (segment->p_flags & PF_X &&
		    mapping->offset >= (segment->p_offset & -getpagesize()) &&
		    mapping->offset < segment->p_offset + segment->p_filesz) {
			*bias = mapping->start - mapping->offset +
				segment->p_offset - segment->p_vaddr;
			return true;
		}
	}
	return false;
}

static bool describe(struct library_file *file, const struct reader *reader)
{
	struct mark_image image;

	mark_for_each_segment(segment, &reader->copy, PT_NOTE)
		copy_in(reader, segment, false);
	mark_for_each_segment(segment, &reader->copy, PT_GNU_EH_FRAME)
		copy_in(reader, segment, true);
	if (!mark_image_read(&image, &reader->copy))
		return false;
	file->record.vaddr = image.cfi.code - image.bias;
	file->record.length = image.cfi.length;
	file->record.build_id_size = image.build_id_size;
	if (image.build_id_size)
		memcpy(file->record.build_id, image.build_id,
		       image.build_id_size);
	file->nr_rows = mark_cfi_compile(&image.cfi, NULL, 0);
	file->rows = g_new(struct markpool_row, file->nr_rows);
	mark_cfi_compile(&image.cfi, file->rows, file->nr_rows);
	return true;
}

static bool read_object(struct library_file *file, struct reader *reader,
			const struct code_mapping *mapping)
{
	g_autofree Elf64_Phdr *segments = read_headers(reader);
	size_t bytes = reader->high - reader->low;
	bool described;
	void *room;

	if (!segments || !find_bias(reader, mapping, &file->record.bias))
		return false;
	room = mmap(NULL, bytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (room == MAP_FAILED)
		return false;
	reader->copy.dlpi_addr = (uintptr_t)room - reader->low;
	described = describe(file, reader);
	munmap(room, bytes);
	return described;
}

bool library_file_read(struct library_file *file,
		       const struct code_mapping *mapping)
{
	struct reader reader = {
		.fd = mark_maps_open_file((pid_t)mapping->tid, mapping->start,
					  mapping->end, mapping->name,
					  mapping->inode),
	};
	bool described;

	*file = (struct library_file){ .fd = reader.fd };
	if (file->fd < 0)
		open_memory(&reader, mapping);
	described = read_object(file, &reader, mapping);
	if (file->fd < 0 || !described)
		close(reader.fd);
	return described;
}

void library_file_clear(struct library_file *file)
{
	g_free(file->rows);
	close(file->fd);
}
