// SPDX-License-Identifier: GPL-2.0-only
/* The module's interface in short form. */
#include "abi.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

int abi_open(void)
{
	return result(open(MARKPOOL_DEVICE, O_RDWR | O_CLOEXEC));
}

int abi_call(int fd, unsigned long command, void *arg)
{
	int err;

	if (fd != -1)
		return result(ioctl(fd, command, arg));
	fd = abi_open();
	if (fd < 0)
		return fd;
	err = result(ioctl(fd, command, arg));
	close(fd);
	return err;
}

char *pool_map(int fd, size_t bytes, void *where)
{
	char *pool = mmap(where, bytes, READ_WRITE,
			  MAP_PRIVATE | (where ? MAP_FIXED : 0), fd, 0);

	return pool == MAP_FAILED ? NULL : pool;
}

char *pool_mapped(size_t bytes, size_t header_bytes)
{
	int fd = abi_open();
	char *pool = NULL;
	int err;

	if (fd < 0)
		return NULL;
	err = CALL(fd, CREATE, create, .bytes = bytes,
		   .header_bytes = header_bytes, .name = "test");
	if (!err)
		pool = pool_map(fd, bytes, NULL);
	close(fd);
	return pool;
}

char *pool_committed(size_t bytes, size_t header_bytes)
{
	char *pool = pool_mapped(bytes, header_bytes);

	return pool && !pool_commit(pool) ? pool : NULL;
}

int pool_commit(const void *address)
{
	return CALL(-1, COMMIT, commit, .address = (uintptr_t)address);
}

int pool_seal(const void *address, uint32_t seals, uint64_t trim_offset,
	      uint64_t trim_bytes)
{
	return CALL(-1, SEAL, seal, .seals = seals,
		    .address = (uintptr_t)address, .trim_offset = trim_offset,
		    .trim_bytes = trim_bytes);
}

struct markpool_info info_of(const void *address)
{
	struct markpool_info info = { .size = sizeof(info),
				      .address = (uintptr_t)address };

	if (abi_call(-1, MARKPOOL_IOC_INFO, &info))
		return (struct markpool_info){};
	return info;
}

struct markpool_seal_process seal_request(void)
{
	return (struct markpool_seal_process){
		.size = sizeof(struct markpool_seal_process),
		.main_stack_bytes = MIB(1),
		.thread_stack_bytes = 256 << 10,
	};
}

int process_seal(void)
{
	struct markpool_seal_process request = seal_request();

	return abi_call(-1, MARKPOOL_IOC_SEAL_PROCESS, &request);
}

int open_proc(pid_t pid, const char *name, int flags)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
	return result(open(path, flags | O_CLOEXEC));
}

int attach_to(pid_t pid)
{
	int proof = open_proc(pid, "mem", O_RDWR), target;

	if (proof < 0)
		return proof;
	target = CALL(-1, ATTACH, attach, .pid = pid, .mem_fd = proof);
	close(proof);
	return target;
}

int object_add(uint32_t index)
{
	static const struct markpool_row rows[] = {
		{ .start = 0, .rule = MARKPOOL_RULE(MARKPOOL_RULE_SP, 8) },
		{ .start = 64, .rule = MARKPOOL_RULE(MARKPOOL_RULE_FP, 16) },
	};
	static const struct markpool_object object = {
		.size = sizeof(object) + 8, .length = 1 << 20, .path = "/object"
	};

	return CALL(-1, OBJECT_ADD, object_add, .index = index, .nr_rows = 2,
		    .object = (uintptr_t)&object, .rows = (uintptr_t)rows);
}

const char *sysfs_text(uint64_t process_id, const char *format, ...)
{
	static __thread char text[256];
	char path[PATH_MAX];
	va_list args;
	int length;

	length = snprintf(path, sizeof(path), MARKPOOL_SYSFS "/%ju/",
			  (uintmax_t)process_id);
	va_start(args, format);
	vsnprintf(path + length, sizeof(path) - length, format, args);
	va_end(args);

	length = read_file(path, text, sizeof(text));
	if (length < 0)
		return strerrorname_np(-length);
	if (!length || text[length - 1] != '\n')
		return "no newline";
	text[length - 1] = 0;
	return text;
}

static int count_matches(const char *pattern)
{
	glob_t found;
	int count;

	if (glob(pattern, 0, NULL, &found))
		return 0;
	count = found.gl_pathc;
	globfree(&found);
	return count;
}

int sysfs_count(void)
{
	return count_matches(MARKPOOL_SYSFS "/*") -
	       count_matches(MARKPOOL_SYSFS "/*/profile");
}

/* A refusal names the limit that would do, and that gives the charge away. */
long charged_bytes(void)
{
	struct markpool_create create = { .size = sizeof(create),
					  .bytes = PAGES(1) };
	int err = set_memlock(0) ?: abi_call(-1, MARKPOOL_IOC_CREATE, &create);

	if (set_memlock(RLIM_INFINITY) || err != -EDQUOT)
		return -1;
	return create.out_memlock_needed - PAGES(1);
}

char *anchor_page(void)
{
	return find_mapping("[markpool]");
}

int module_unload(void)
{
	return result(syscall(SYS_delete_module, "markpool", O_NONBLOCK));
}

/* From memory, so that a file system adds no ways to fail. */
int module_insert(void)
{
	static char *image;
	static int size;

	if (!image) {
		const char *path = getenv("GUEST_MODULE") ?: "";
		struct stat file;

		if (stat(path, &file))
			return -errno;
		image = map_private(file.st_size + 1);
		size = read_file(path, image, file.st_size + 1);
	}
	return size < 0 ? size :
			  result(syscall(SYS_init_module, image, size, ""));
}

int module_load(void)
{
	int err = module_insert();

	if (err)
		return err;
	if (chown(MARKPOOL_DEVICE, 0, DEVICE_GID))
		return -errno;
	return result(chmod(MARKPOOL_DEVICE, 0660));
}
