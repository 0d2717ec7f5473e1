// SPDX-License-Identifier: MIT
/* The time to turn a library's .eh_frame into rows, beside libdw's. */
#include <dlfcn.h>
#include <elfutils/libdw.h>
#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "bench.h"
#include "unwind/image.h"

static int find_image(struct dl_phdr_info *info, size_t size, void *data)
{
	struct mark_image *image = data;

	(void)size;
	return strstr(info->dlpi_name, image->name) &&
	       mark_image_read(image, info);
}

static double by_libmark(const void *image)
{
	uint64_t start = bench_now_ns();
	uint32_t nr_rows;

	if (!mark_image_record(image, &nr_rows) || !nr_rows)
		errx(1, "no table");
	return (double)(bench_now_ns() - start) / 1e6;
}

/* Only the walk, and each row's CFA: a whole table would take longer. */
static double by_libdw(const void *input)
{
	const struct mark_image *image = input;
	Dwarf_Addr at = image->cfi.code - image->bias;
	Dwarf_Addr end = at + image->cfi.length;
	uint64_t start = bench_now_ns();
	int fd = open(image->name, O_RDONLY);
	Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	Dwarf_CFI *cfi = dwarf_getcfi_elf(elf);

	while (at < end) {
		Dwarf_Frame *frame;
		Dwarf_Op *ops;
		size_t count;

		if (dwarf_cfi_addrframe(cfi, at, &frame)) {
			at = (at | 15) + 1;
			continue;
		}
		dwarf_frame_info(frame, NULL, &at, NULL);
		dwarf_frame_cfa(frame, &ops, &count);
		free(frame);
	}
	dwarf_cfi_end(cfi);
	elf_end(elf);
	close(fd);
	return (double)(bench_now_ns() - start) / 1e6;
}

int main(void)
{
	static const char *const names[] = { "libc.so.6", "libstdc++.so.6",
					     "libsqlite3.so.0" };

	elf_version(EV_CURRENT);
	for (size_t i = 0; i < BENCH_COUNT(names); i++) {
		struct mark_image image = { .name = names[i] };
		const struct bench_case cases[] = {
			{ "markpool", by_libmark, &image },
			{ "libdw", by_libdw, &image },
		};

		if (!dlopen(names[i], RTLD_NOW) ||
		    !dl_iterate_phdr(find_image, &image))
			errx(1, "cannot load %s", names[i]);
		bench_compare("unwind tables", names[i], "ms", cases,
			      BENCH_COUNT(cases));
	}
	return 0;
}
