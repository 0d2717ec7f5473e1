// SPDX-License-Identifier: MIT
/* The program's own functions, those that it does not export included. */
#include "run/symtab.h"

#include <fcntl.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

struct file {
	const char *data;
	size_t size;
};

/* NULL unless the file has those bytes: the loader checks no section. */
static const void *part(const struct file *file, size_t offset, size_t size)
{
	return offset <= file->size && size <= file->size - offset ?
		       file->data + offset :
		       NULL;
}

static void visit_table(const struct file *file, const ElfW(Shdr) * table,
			const ElfW(Shdr) * strings,
			void (*visit)(const char *name, uintptr_t address))
{
	const ElfW(Sym) *symbols = part(file, table->sh_offset, table->sh_size);
	const char *names = part(file, strings->sh_offset, strings->sh_size);

	if (!symbols || !names || !strings->sh_size ||
	    names[strings->sh_size - 1])
		return;
	for (size_t at = 0; at < table->sh_size / sizeof(*symbols); at++) {
		const ElfW(Sym) *symbol = &symbols[at];

		if (ELF64_ST_TYPE(symbol->st_info) == STT_FUNC &&
		    symbol->st_shndx != SHN_UNDEF &&
		    symbol->st_name < strings->sh_size)
			visit(names + symbol->st_name,
			      _r_debug.r_map->l_addr + symbol->st_value);
	}
}

static void visit_file(const struct file *file,
		       void (*visit)(const char *name, uintptr_t address))
{
	const ElfW(Ehdr) *header = part(file, 0, sizeof(*header));
	const ElfW(Shdr) * sections;

	/* Where the loader was run by hand, the file is the loader's. */
	if (!header || !getauxval(AT_BASE))
		return;
	sections = part(file, header->e_shoff,
			header->e_shnum * sizeof(*sections));
	for (size_t at = 0; sections && at < header->e_shnum; at++)
		if ((sections[at].sh_type == SHT_SYMTAB ||
		     sections[at].sh_type == SHT_DYNSYM) &&
		    sections[at].sh_link < header->e_shnum)
			visit_table(file, &sections[at],
				    &sections[sections[at].sh_link], visit);
}

void symtab_visit(void (*visit)(const char *name, uintptr_t address))
{
	int fd = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
	char *data = MAP_FAILED;
	struct stat status;

	if (fd < 0)
		return;
	if (!fstat(fd, &status))
		data = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd,
			    0);
	close(fd);
	if (data == MAP_FAILED)
		return;
	visit_file(&(struct file){ data, status.st_size }, visit);
	munmap(data, status.st_size);
}
