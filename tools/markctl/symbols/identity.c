// SPDX-License-Identifier: MIT
/* How to tell that a file is the one that was loaded. */
#include "symbols/identity.h"

#include <elfutils/libdwelf.h>
#include <gelf.h>

static uint64_t code_end(Elf *elf)
{
	GElf_Phdr segment;
	uint64_t end = 0;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X)
			end = segment.p_vaddr + segment.p_memsz;
	return end;
}

bool identity_matches(const struct identity *identity, Elf *elf)
{
	const void *build_id;
	ssize_t size = dwelf_elf_gnu_build_id(elf, &build_id);

	if (size <= 0)
		return !identity->build_id_size &&
		       identity->code_end == code_end(elf);
	return identity->build_id_size ==
		       MIN((size_t)size, sizeof(identity->build_id)) &&
	       !memcmp(build_id, identity->build_id, identity->build_id_size);
}

Elf *identity_open(const struct identity *identity, int fd)
{
	Elf *elf;

	elf_version(EV_CURRENT);
	/* For the little that is wanted, reading is cheaper than mapping. */
	elf = elf_begin(fd, ELF_C_READ, NULL);
	if (elf_kind(elf) == ELF_K_ELF && identity_matches(identity, elf))
		return elf;
	elf_end(elf);
	return NULL;
}
