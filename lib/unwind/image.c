// SPDX-License-Identifier: MIT
/* Describes one loaded object from memory: its file may be gone, or the vDSO. */
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include <common/codemap.h>

#include "core/segments.h"
#include "kernel/region.h"
#include "unwind/debug_frame.h"
#include "unwind/image.h"
#include "unwind/unwind.h"

/* This is above the average, so most tables are compiled in one pass. */
#define ROWS_PER_FUNCTION 16

#define RECORD_MAX (sizeof(struct markpool_object) + PATH_MAX)

#define DELETED " (deleted)"

static const uint8_t *segment_start(const struct dl_phdr_info *info,
				    const Elf64_Phdr *segment)
{
	return (const uint8_t *)mark_segment_start(info, segment);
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
			image->build_id_offset = segment->p_offset + data;
			image->build_id_size = MIN(note->n_descsz, most);
		}
	}
}

/* The loaded segment that @part lies in and that can be read, or NULL. */
static const Elf64_Phdr *segment_of(const struct dl_phdr_info *info,
				    const Elf64_Phdr *part)
{
	const Elf64_Phdr *load = mark_segment_at(
		info, mark_segment_start(info, part), part->p_memsz);

	return load && (load->p_flags & PF_R) ? load : NULL;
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
				      .segments = info->dlpi_phdr,
				      .nr_segments = info->dlpi_phnum,
				      .bias = info->dlpi_addr };
	mark_for_each_segment(segment, info, PT_NOTE)
		if (segment_of(info, segment))
			read_build_id(image, segment_start(info, segment),
				      segment);
	mark_for_each_segment(segment, info, PT_GNU_EH_FRAME)
		read_cfi(&image->cfi, info, segment);
	mark_for_each_segment(segment, info, PT_LOAD) {
		if (!(segment->p_flags & PF_X))
			continue;
		if (mark_segment_start(info, segment) ==
		    getauxval(AT_SYSINFO_EHDR))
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

/* FNV-1a */
static uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		hash = (hash ^ ((const uint8_t *)bytes)[i]) * 0x100000001b3;
	return hash;
}

uint64_t mark_image_key(const struct mark_image *image)
{
	uint64_t hash = 0xcbf29ce484222325;

	hash = hash_bytes(hash, &image->cfi.length, sizeof(image->cfi.length));
	hash = hash_bytes(hash, image->build_id, image->build_id_size);
	return hash_bytes(hash, image->name, strlen(image->name));
}

/*
 * Asks the kernel which file the code is from, as the program may have changed
 * directory since it loaded it. Fails if the name is that of a symbolic link to
 * a file with an unrelated name, as users know the object by the former.
 */
static bool read_mapped_path(char *path, const struct mark_image *image)
{
	const char *name = basename(image->name);
	size_t page = mark_page_size(), suffix = strlen(DELETED);
	char link[64];
	ssize_t length;

	snprintf(link, sizeof(link), "/proc/self/map_files/%zx-%zx",
		 image->cfi.code & -page,
		 mark_align_up(image->cfi.code + image->cfi.length, page));
	length = readlink(link, path, PATH_MAX - 1);
	if (length <= 0)
		return false;
	if ((size_t)length > suffix && !strcmp(path + length - suffix, DELETED))
		path[length - suffix] = '\0';
	return !strncmp(basename(path), name, strlen(name));
}

/* @path is PATH_MAX zeroes. A name that cannot be made absolute stays as is. */
static void write_path(char *path, const struct mark_image *image)
{
	const char *name = image->name;
	bool may_ask = !mark_sandboxed;
	size_t length;

	/* With no AT_BASE, the loader was run as a command and is the "exe". */
	if (!*name && may_ask &&
	    (getauxval(AT_BASE) ?
		     readlink("/proc/self/exe", path, PATH_MAX - 1) > 0 :
		     read_mapped_path(path, image)))
		return;
	if (!*name)
		name = (const char *)getauxval(AT_EXECFN) ?: "";
	length = strnlen(name, PATH_MAX - 2);
	if (length && name[0] != '/' && name[0] != '[' && may_ask) {
		if (read_mapped_path(path, image))
			return;
		if (getcwd(path, PATH_MAX - 1 - length)) {
			path += strlen(path);
			*path++ = '/';
		}
	}
	memcpy(path, name, length);
	path[length] = '\0';
}

static void write_record(struct markpool_object *record,
			 const struct mark_image *image)
{
	write_path(record->path, image);
	record->size = roundup(sizeof(*record) + strlen(record->path) + 1, 8);
	record->vaddr = image->cfi.code - image->bias;
	record->length = image->cfi.length;
	record->bias = image->bias;
	record->build_id_size = image->build_id_size;
	if (image->build_id_size)
		memcpy(record->build_id, image->build_id, image->build_id_size);
}

/* Unmaps the pages beyond @used, since a seal would pin them too. */
static void unmap_spare(void *mapping, size_t size, size_t used)
{
	used = mark_align_up(used, mark_page_size());
	if (used < size)
		munmap((char *)mapping + used, size - used);
}

static size_t record_bytes(size_t rows)
{
	return RECORD_MAX + rows * sizeof(struct markpool_row);
}

/* Maps a record with @room rows, and fills in all but those. May return NULL. */
static struct markpool_object *map_record(const struct mark_image *image,
					  size_t room)
{
	struct markpool_object *record =
		mmap(NULL, record_bytes(room), PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (record == MAP_FAILED)
		return NULL;
	write_record(record, image);
	return record;
}

const struct markpool_object *mark_image_record(const struct mark_image *image,
						uint32_t *nr_rows)
{
	struct mark_cfi cfi = image->cfi;
	size_t room = mark_cfi_functions(&cfi) * ROWS_PER_FUNCTION;
	struct markpool_object *record = map_record(image, room);

	if (record && record->path[0] == '/' && !mark_sandboxed)
		mark_debug_frame_read(&cfi.debug, image, record->path);
	while (record) {
		struct markpool_row *rows =
			(struct markpool_row *)mark_record_rows(record);

		*nr_rows = mark_cfi_compile(&cfi, rows, room);
		if (*nr_rows <= room) {
			unmap_spare(record, record_bytes(room),
				    record->size + *nr_rows * sizeof(*rows));
			break;
		}
		munmap(record, record_bytes(room));
		room = *nr_rows;
		record = map_record(image, room);
	}
	mark_debug_frame_free(&cfi.debug);
	return record;
}
