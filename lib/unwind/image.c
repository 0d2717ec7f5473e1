// SPDX-License-Identifier: MIT
/* Describes one loaded object from memory: its file may be gone, or the vDSO. */
#include <limits.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include <common/codemap.h>

#include "unwind/image.h"

/* Above what compilers give on average, so that one pass mostly does. */
#define ROWS_PER_FUNCTION 16

#define RECORD_MAX (sizeof(struct markpool_object) + PATH_MAX)

static const uint8_t *segment_start(const struct dl_phdr_info *info,
				    const Elf64_Phdr *segment)
{
	return (const uint8_t *)(info->dlpi_addr + segment->p_vaddr);
}

static void read_build_id(struct mark_image *image, const uint8_t *notes,
			  const Elf64_Phdr *segment)
{
	const size_t most = sizeof(((struct markpool_object *)0)->build_id);
	size_t align = segment->p_align == 8 ? 8 : 4;
	size_t at = 0;

	while (at + sizeof(Elf64_Nhdr) <= segment->p_memsz) {
		const Elf64_Nhdr *note = (const Elf64_Nhdr *)(notes + at);
		size_t data =
			roundup(at + sizeof(*note) + note->n_namesz, align);

		at = roundup(data + note->n_descsz, align);
		if (at <= segment->p_memsz && note->n_type == NT_GNU_BUILD_ID &&
		    note->n_namesz == 4 && !memcmp(note + 1, "GNU", 4)) {
			image->build_id = notes + data;
			image->build_id_size = MIN(note->n_descsz, most);
		}
	}
}

/* The loaded segment that @part lies in and that can be read, or NULL. */
static const Elf64_Phdr *segment_of(const struct dl_phdr_info *info,
				    const Elf64_Phdr *part)
{
	for (int i = 0; i < info->dlpi_phnum; i++) {
		const Elf64_Phdr *load = &info->dlpi_phdr[i];

		if (load->p_type == PT_LOAD && (load->p_flags & PF_R) &&
		    part->p_vaddr >= load->p_vaddr &&
		    part->p_vaddr + part->p_memsz <=
			    load->p_vaddr + load->p_memsz)
			return load;
	}
	return NULL;
}

static void read_cfi(struct mark_cfi *cfi, const struct dl_phdr_info *info,
		     const Elf64_Phdr *header)
{
	const Elf64_Phdr *load = segment_of(info, header);

	if (!load)
		return;
	cfi->header = segment_start(info, header);
	cfi->low = segment_start(info, load);
	cfi->high = cfi->low + load->p_memsz;
}

bool mark_image_read(struct mark_image *image, const struct dl_phdr_info *info)
{
	struct markpool_object code = { .vaddr = UINT64_MAX };

	*image = (struct mark_image){ .name = info->dlpi_name,
				      .bias = info->dlpi_addr };
	for (int i = 0; i < info->dlpi_phnum; i++) {
		const Elf64_Phdr *segment = &info->dlpi_phdr[i];
		const uint8_t *start = segment_start(info, segment);

		if (segment->p_type == PT_NOTE && segment_of(info, segment))
			read_build_id(image, start, segment);
		if (segment->p_type == PT_GNU_EH_FRAME)
			read_cfi(&image->cfi, info, segment);
		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
			continue;
		if ((uintptr_t)start == getauxval(AT_SYSINFO_EHDR))
			image->name = "[vdso]";
		/* Loaded segments are listed in order of address. */
		code.vaddr = MIN(code.vaddr, segment->p_vaddr);
		code.length = segment->p_vaddr + segment->p_memsz - code.vaddr;
	}
	image->cfi.code = image->bias + code.vaddr;
	image->cfi.length = code.length;
	/* Constructors run below the loader's entry, which has no description. */
	if (image->bias && image->bias == getauxval(AT_BASE))
		image->cfi.entry = image->bias +
				   ((const Elf64_Ehdr *)image->bias)->e_entry;
	return markpool_object_fits(&code);
}

bool mark_image_matches(const struct mark_image *image,
			const struct markpool_object *record)
{
	size_t name = strlen(image->name);
	size_t path = strlen(record->path);

	return record->length == image->cfi.length &&
	       record->build_id_size == image->build_id_size &&
	       (!image->build_id_size ||
		!memcmp(record->build_id, image->build_id,
			image->build_id_size)) &&
	       name <= path && !strcmp(record->path + path - name, image->name);
}

/* @path is PATH_MAX zeroes. A name that cannot be made absolute stays as is. */
static void write_path(char *path, const char *name)
{
	size_t length = strnlen(name, PATH_MAX - 2);

	if (!length && readlink("/proc/self/exe", path, PATH_MAX - 1) > 0)
		return;
	if (!length) {
		name = (const char *)getauxval(AT_EXECFN);
		length = name ? strnlen(name, PATH_MAX - 2) : 0;
	}
	if (!length)
		return;
	if (name[0] != '/' && name[0] != '[' &&
	    getcwd(path, PATH_MAX - 1 - length)) {
		path += strlen(path);
		*path++ = '/';
	}
	memcpy(path, name, length);
	path[length] = '\0';
}

static void write_record(struct markpool_object *record,
			 const struct mark_image *image)
{
	write_path(record->path, image->name);
	record->size = roundup(sizeof(*record) + strlen(record->path) + 1, 8);
	record->vaddr = image->cfi.code - image->bias;
	record->length = image->cfi.length;
	record->bias = image->bias;
	record->build_id_size = image->build_id_size;
	if (image->build_id_size)
		memcpy(record->build_id, image->build_id, image->build_id_size);
}

const struct markpool_object *mark_image_record(const struct mark_image *image,
						uint32_t *nr_rows)
{
	size_t room = mark_cfi_functions(&image->cfi) * ROWS_PER_FUNCTION;

	for (;;) {
		size_t size = RECORD_MAX + room * sizeof(struct markpool_row);
		struct markpool_object *record;
		struct markpool_row *rows;

		record = mmap(NULL, size, PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		if (record == MAP_FAILED)
			return NULL;
		write_record(record, image);
		rows = (struct markpool_row *)mark_record_rows(record);
		*nr_rows = mark_cfi_compile(&image->cfi, rows, room);
		/* The seal pins what is mapped, so give back what is spare. */
		if (*nr_rows <= room) {
			mremap(record, size,
			       record->size + *nr_rows * sizeof(*rows), 0);
			return record;
		}
		munmap(record, size);
		room = *nr_rows;
	}
}
