// SPDX-License-Identifier: GPL-2.0-only
/* Seals beside shared memory that is all holes, and prints what is not held. */
#include <err.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include <mark.h>

static void share(const char *name, size_t bytes)
{
	int fd = memfd_create(name, 0);

	if (ftruncate(fd, bytes) || mmap(NULL, bytes, PROT_READ | PROT_WRITE,
					 MAP_SHARED, fd, 0) == MAP_FAILED)
		err(2, "%s", name);
}

int main(void)
{
	struct mark_seal_stats stats;

	share("large", 64 << 20);
	share("small", 8 << 20);
	if (mark_seal(0))
		errx(1, "%s", mark_last_error());
	mark_seal_stats(&stats);
	return puts(stats.unheld) < 0;
}
