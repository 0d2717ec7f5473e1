// SPDX-License-Identifier: MIT
/* This process's record, and the news that it sends to markctl. */
#include "run/channel.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/markpool.h>
#include <mark/units.h>
#include <stdarg.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "core/error.h"
#include "kernel/device.h"
#include "run/libc.h"
#include "run/plan.h"
#include "seal/residency.h"

struct record *record;

/* A fresh socket each time, as programs close descriptors that they don't know. */
static bool deliver(struct news *news, int attached)
{
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))] = { 0 };
	struct iovec data = { news, offsetof(struct news, path) +
					    strlen(news->path) + 1 };
	struct sockaddr_un address;
	struct msghdr message = {
		.msg_name = &address,
		.msg_namelen = run_address(plan()->channel, &address),
		.msg_iov = &data,
		.msg_iovlen = 1,
	};
	int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	bool sent;

	if (fd < 0)
		return false;
	memcpy(news->secret, plan()->channel + RUN_NAME_LENGTH,
	       sizeof(news->secret));
	if (attached >= 0) {
		struct cmsghdr *header = (struct cmsghdr *)control;

		header->cmsg_len = CMSG_LEN(sizeof(attached));
		header->cmsg_level = SOL_SOCKET;
		header->cmsg_type = SCM_RIGHTS;
		memcpy(CMSG_DATA(header), &attached, sizeof(attached));
		message.msg_control = control;
		message.msg_controllen = sizeof(control);
	}
	sent = TEMP_FAILURE_RETRY(sendmsg(fd, &message, MSG_NOSIGNAL)) > 0;
	close(fd);
	return sent;
}

void channel_send(struct news *news)
{
	int saved = errno;

	if (!deliver(news, -1) && record)
		record->lost_news++;
	errno = saved;
}

/* Returns NULL on failure. The caller closes *@fd unless it is negative. */
static void *map_shared(size_t size, int *fd)
{
	struct rlimit limit;
	void *memory;

	/* Past the limit on file size, ftruncate() would end the program. */
	if (getrlimit(RLIMIT_FSIZE, &limit) || limit.rlim_cur < size)
		mark_quit(
			"RLIMIT_FSIZE must allow the %s that markctl shares with a program",
			mark_format_size(size).text);
	mark_residency_overlook(MARK_RECORD_NAME);
	*fd = memfd_create(MARK_RECORD_NAME, MFD_CLOEXEC | MFD_ALLOW_SEALING);
	/* markctl maps only a file that cannot shrink under it. */
	if (*fd < 0 || ftruncate(*fd, size) ||
	    fcntl(*fd, F_ADD_SEALS, F_SEAL_SHRINK))
		return NULL;
	memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, *fd, 0);
	return memory == MAP_FAILED ? NULL : memory;
}

void *channel_map_scratch(size_t size)
{
	int fd;
	void *memory = map_shared(size, &fd);

	if (fd >= 0)
		close(fd);
	if (memory)
		madvise(memory, size, MADV_DONTFORK);
	return memory;
}

static void fill_in(struct record *fresh, size_t size)
{
	for (enum record_tree tree = 0; record_offset(tree) < size; tree++)
		markpool_tree_init(record_tree(fresh, tree),
				   record_capacity(tree));
	fresh->started_ns = run_now_ns();
	fresh->matched = plan()->matched;
	fresh->manual = plan()->when.kind == WHEN_MANUAL;
	libc()->prctl(PR_GET_NAME, fresh->name);
	(void)!readlink("/proc/self/exe", fresh->program,
			sizeof(fresh->program) - 1);
}

void channel_open(enum news_kind kind)
{
	struct news news = { .kind = kind, .pid = getpid() };
	size_t size = record_size(plan()->holders);
	int fd;
	struct record *fresh = map_shared(size, &fd);

	if (fresh)
		fill_in(fresh, size);
	if (kind == NEWS_STARTED)
		run_locate((const char *)getauxval(AT_EXECFN), false,
			   news.path);
	if (fresh && !deliver(&news, fd)) {
		munmap(fresh, size);
		fresh = NULL;
	}
	if (fd >= 0)
		close(fd);
	if (record) {
		record->lost_news += !fresh;
		munmap(record, size);
	}
	record = fresh;
}

void channel_note_module(void)
{
	struct markpool_info info = { .size = sizeof(info) };

	if (mark_device_call(MARKPOOL_IOC_INFO, &info, "query the module"))
		return;
	record->module = true;
	record->pinned_bytes = info.out_pinned_bytes;
	record->sysfs_id = info.out_process_id;
}

void channel_say_refusal(void)
{
	mark_warn("%s: %s", record->name, record->refusal);
}

void refuse(const char *format, ...)
{
	va_list arguments;

	if (*record->refusal)
		return;
	va_start(arguments, format);
	vsnprintf(record->refusal, sizeof(record->refusal), format, arguments);
	va_end(arguments);
	channel_say_refusal();
}
