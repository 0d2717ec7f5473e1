// SPDX-License-Identifier: MIT
/*
 * A pinned pool and its seals, without libmark.
 * Runs on: 6.12
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <linux/markpool.h>

#define SIZE (1 << 20)

int main(void)
{
	struct markpool_create create = { .size = sizeof(create),
					  .bytes = SIZE,
					  .name = "tables" };
	struct markpool_commit commit = { .size = sizeof(commit) };
	struct markpool_seal seal = { .size = sizeof(seal) };
	int fd = open(MARKPOOL_DEVICE, O_RDWR | O_CLOEXEC);
	char *pool;

	if (fd < 0)
		err(1, MARKPOOL_DEVICE);
	if (ioctl(fd, MARKPOOL_IOC_CREATE, &create)) {
		if (errno == EDQUOT)
			errx(1, "needs ulimit -l %llu",
			     create.out_memlock_needed >> 10);
		err(1, "create");
	}
	pool = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0);
	if (pool == MAP_FAILED)
		err(1, "mmap");
	commit.address = (uintptr_t)pool;
	if (ioctl(fd, MARKPOOL_IOC_COMMIT, &commit))
		err(1, "commit");

	snprintf(pool, SIZE, "filled in at start-up");

	/* Keep the first half, read-only, and give the rest back. */
	seal.address = (uintptr_t)pool;
	seal.seals = MARKPOOL_SEAL_WRITE;
	seal.trim_offset = SIZE / 2;
	seal.trim_bytes = SIZE / 2;
	if (mprotect(pool, SIZE, PROT_READ) ||
	    ioctl(fd, MARKPOOL_IOC_SEAL, &seal))
		err(1, "seal");
	close(fd);

	puts(pool);
	if (mprotect(pool, SIZE / 2, PROT_READ | PROT_WRITE))
		printf("mprotect: %s\n", strerror(errno));
	return 0;
}
