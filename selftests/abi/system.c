// SPDX-License-Identifier: GPL-2.0-only
/* What the tests need of Linux. */
#include "system.h"

#include <fcntl.h>
#include <grp.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <linux/capability.h>

int read_file(const char *path, char *text, size_t size)
{
	int fd = result(open(path, O_RDONLY | O_CLOEXEC));
	int length = 0, got;

	if (fd < 0)
		return fd;
	while ((got = result(read(fd, text + length, size - 1 - length))) > 0)
		length += got;
	close(fd);
	text[length] = 0;
	return got ?: length;
}

int write_file(const char *path, const char *text)
{
	int fd = result(open(path, O_WRONLY | O_CLOEXEC));
	int length;

	if (fd < 0)
		return fd;
	length = result(write(fd, text, strlen(text)));
	close(fd);
	return length < 0 ? length : 0;
}

long read_field(const char *path, const char *label)
{
	char text[16384];
	const char *field;

	if (read_file(path, text, sizeof(text)) < 0)
		return -1;
	field = strstr(text, label);
	return field ? strtol(field + strlen(label), NULL, 10) : -1;
}

static void *map_anonymous(size_t bytes, int type)
{
	void *start = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
			   type | MAP_ANONYMOUS, -1, 0);

	if (start == MAP_FAILED)
		abort();
	return start;
}

char *map_private(size_t bytes)
{
	return map_anonymous(bytes, MAP_PRIVATE);
}

void *map_shared(size_t bytes)
{
	return map_anonymous(bytes, MAP_SHARED);
}

char *find_mapping(const char *name)
{
	FILE *maps = fopen("/proc/self/maps", "re");
	char line[512], *start = NULL;

	if (!maps)
		abort();
	while (!start && fgets(line, sizeof(line), maps))
		if (strstr(line, name))
			start = (char *)strtoul(line, NULL, 16);
	fclose(maps);
	return start;
}

uint64_t frame_of(const void *address)
{
	static pid_t opener;
	static int fd;
	uint64_t entry;

	if (opener != getpid()) {
		opener = getpid();
		fd = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
	}
	if (pread(fd, &entry, sizeof(entry),
		  (uintptr_t)address / PAGES(1) * sizeof(entry)) < 0)
		abort();
	return entry >> 63 ? entry & ((1ULL << 55) - 1) : 0;
}

static __thread sigjmp_buf *recovery;

static void recover(int number)
{
	if (!recovery)
		abort();
	siglongjmp(*recovery, number);
}

static int try_copy(char *to, const char *from)
{
	static const struct sigaction action = { .sa_handler = recover,
						 .sa_flags = SA_NODEFER };
	sigjmp_buf here;
	int number;

	sigaction(SIGSEGV, &action, NULL);
	sigaction(SIGBUS, &action, NULL);
	number = sigsetjmp(here, 0);
	if (!number) {
		recovery = &here;
		__atomic_store_n(to, __atomic_load_n(from, __ATOMIC_RELAXED),
				 __ATOMIC_RELAXED);
	}
	recovery = NULL;
	return number;
}

int try_read(const char *address, char *value)
{
	return try_copy(value, address);
}

int try_write(char *address, char value)
{
	return try_copy(address, &value);
}

void touch_pages(char *start, size_t bytes)
{
	for (char *at = start; at < start + bytes; at += PAGES(1))
		__atomic_store_n(at, __atomic_load_n(at, __ATOMIC_RELAXED),
				 __ATOMIC_RELAXED);
}

long thread_faults(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_minflt + usage.ru_majflt;
}

long pinned_pages(void)
{
	if (write_file("/proc/sys/vm/stat_refresh", "1"))
		abort();
	return read_field("/proc/vmstat", "nr_foll_pin_acquired") -
	       read_field("/proc/vmstat", "nr_foll_pin_released");
}

int set_memlock(rlim_t bytes)
{
	const struct rlimit limit = { bytes, RLIM_INFINITY };

	return result(setrlimit(RLIMIT_MEMLOCK, &limit));
}

int become_charged(void)
{
	struct __user_cap_header_struct header = {
		.version = _LINUX_CAPABILITY_VERSION_3
	};
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];

	if (set_memlock(RLIM_INFINITY) || setresuid(TEST_UID, 0, 0) ||
	    syscall(SYS_capget, &header, sets))
		return -errno;
	sets[CAP_TO_INDEX(CAP_IPC_LOCK)].effective &=
		~CAP_TO_MASK(CAP_IPC_LOCK);
	return result(syscall(SYS_capset, &header, sets));
}

int become_user(uid_t uid, rlim_t memlock)
{
	if (set_memlock(memlock) || setgroups(0, NULL) ||
	    setresgid(DEVICE_GID, DEVICE_GID, DEVICE_GID) ||
	    setresuid(uid, uid, uid) || prctl(PR_SET_DUMPABLE, 1))
		return -errno;
	return 0;
}

int wait_for(pid_t child)
{
	int status;

	if (child <= 0 || waitpid(child, &status, 0) != child)
		return -ECHILD;
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

bool wait_stopped(pid_t child)
{
	int status;

	return child > 0 && waitpid(child, &status, WUNTRACED) == child &&
	       WIFSTOPPED(status);
}

static int signal_and_wait(pid_t child, int number)
{
	if (child <= 0 || kill(child, number))
		return -ECHILD;
	return wait_for(child);
}

int resume(pid_t child)
{
	return signal_and_wait(child, SIGCONT);
}

int kill_child(pid_t child)
{
	return signal_and_wait(child, SIGKILL);
}

char *fill_private(size_t bytes)
{
	char *start = map_private(bytes);

	madvise(start, bytes, MADV_NOHUGEPAGE);
	madvise(start, bytes, MADV_POPULATE_WRITE);
	return start;
}

void make_holes(char *start, size_t bytes)
{
	for (size_t at = 0; at < bytes; at += PAGES(64))
		madvise(start + at, PAGES(63), MADV_DONTNEED);
	/* Keep the process seal from filling them again. */
	mprotect(start, bytes, PROT_NONE);
}
