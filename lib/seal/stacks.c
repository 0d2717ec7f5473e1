// SPDX-License-Identifier: MIT
/*
 * Where the stacks of a process's threads lie. The list of mappings does not tell:
 * from glibc 2.42 and Linux 6.13 a guard is no mapping, and so stacks merge. Each
 * thread's descriptor does, and the kernel knows where that is, because glibc keeps
 * the thread's list of robust mutexes there.
 */
#include "seal/stacks.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "kernel/region.h"
#include "kernel/sys.h"
#include "seal/tids.h"

/* From the robust list on, this many words are all within the descriptor. */
#define DESCRIPTOR_WORDS 160

/* As many as the module takes. */
#define STACKS_MAX 65536

/*
 * The offsets of glibc's stackblock, stackblock_size and guardsize vary. They are
 * the three words in a row that describe pages around the descriptor itself.
 */
static bool read_stack(pid_t pid, pid_t tid, struct markpool_extent *stack)
{
	uintptr_t words[DESCRIPTOR_WORDS], head;
	struct iovec here = { words, sizeof(words) }, there = here;
	size_t length;

	if (mark_sys(get_robust_list, tid, &there.iov_base, &length) ||
	    mark_sys(process_vm_readv, pid, &here, 1L, &there, 1L, 0L) !=
		    sizeof(words))
		return false;
	head = (uintptr_t)there.iov_base;
	for (const uintptr_t *at = words; at + 2 < words + DESCRIPTOR_WORDS;
	     at++) {
		if (!at[0] || (at[0] | at[1] | at[2]) % mark_page_size() ||
		    at[0] > head || head - at[0] >= at[1] || at[1] > head ||
		    at[2] >= at[1])
			continue;
		*stack = (struct markpool_extent){ at[0], at[1] };
		return true;
	}
	return false;
}

static uint64_t end_of(const struct markpool_extent *range)
{
	return range->address + range->bytes;
}

/* Later threads have lower stacks as a rule, so the list grows at its front. */
static void insert(struct mark_stacks *stacks, struct markpool_extent stack)
{
	size_t below = 0;

	while (below < stacks->count &&
	       end_of(&stacks->ranges[below]) <= stack.address)
		below++;
	/* A stack can pass to a new thread while the list is read. */
	if (below < stacks->count &&
	    stacks->ranges[below].address < end_of(&stack))
		return;
	stacks->ranges--;
	stacks->count++;
	for (size_t i = 0; i < below; i++)
		stacks->ranges[i] = stacks->ranges[i + 1];
	stacks->ranges[below] = stack;
}

static void list_threads(struct mark_stacks *stacks, pid_t pid, int tasks)
{
	struct mark_tids tids = { .fd = tasks };
	struct markpool_extent stack;
	pid_t tid;

	while (stacks->count < stacks->room && (tid = mark_tids_next(&tids)))
		if (read_stack(pid, tid, &stack))
			insert(stacks, stack);
}

void mark_stacks_find(struct mark_stacks *stacks, pid_t pid)
{
	char path[32] = "/proc/self/task";
	struct stat status;
	long list;
	int tasks;

	*stacks = (struct mark_stacks){ 0 };
	if (pid)
		snprintf(path, sizeof(path), "/proc/%d/task", pid);
	tasks = mark_sys_open(path, O_RDONLY | O_DIRECTORY);
	if (tasks < 0)
		return;
	/* The directory has a link for each thread, and two more. */
	if (!fstat(tasks, &status)) {
		size_t room = status.st_nlink < STACKS_MAX ? status.st_nlink :
							     STACKS_MAX;

		list = mark_sys_mmap(NULL, room * sizeof(*stacks->ranges),
				     PROT_READ | PROT_WRITE,
				     MAP_PRIVATE | MAP_ANONYMOUS, -1);
		if (list >= 0) {
			stacks->room = room;
			stacks->ranges = (struct markpool_extent *)list + room;
			list_threads(stacks, pid ?: gettid(), tasks);
		}
	}
	close(tasks);
}

void mark_stacks_release(struct mark_stacks *stacks)
{
	if (stacks->room)
		mark_sys(munmap, stacks->ranges + stacks->count - stacks->room,
			 stacks->room * sizeof(*stacks->ranges));
}

/* The first stack that ends past @address, or NULL. */
static const struct markpool_extent *
stack_from(const struct mark_stacks *stacks, const char *address)
{
	size_t low = 0, high = stacks->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (end_of(&stacks->ranges[middle]) > (uintptr_t)address)
			high = middle;
		else
			low = middle + 1;
	}
	return low < stacks->count ? &stacks->ranges[low] : NULL;
}

bool mark_stacks_next_part(const struct mark_stacks *stacks,
			   const struct mark_maps *maps, struct mark_part *part)
{
	char *start = part->end ?: maps->start;
	char *limit = maps->start + maps->bytes, *end = limit;
	const struct markpool_extent *stack =
		maps->file.inode ? NULL : stack_from(stacks, start);

	if (stack && start < (char *)stack->address) {
		end = (char *)stack->address;
	} else if (stack) {
		end = (char *)end_of(stack);
		if (end - start > MARK_HELD_THREAD_STACK)
			start = end - MARK_HELD_THREAD_STACK;
	}
	*part = (struct mark_part){ start, end < limit ? end : limit,
				    stack && start == (char *)stack->address };
	return start < limit;
}
