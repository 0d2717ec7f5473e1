// SPDX-License-Identifier: GPL-2.0-only
/*
 * Pool memory works wherever ordinary memory does.
 * Runs on: 6.1 6.12 debug
 */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/syscall.h>

#include <linux/io_uring.h>

#include "abi.h"
#include "kselftest_harness.h"
#include "seeded.h"

/* On ext4. */
#define SCRATCH "/run/scratch"
#define BLOCK MIB(1)

FIXTURE(ordinary)
{
	char *out;
	char *in;
	int fd;
};

FIXTURE_SETUP(ordinary)
{
	uint64_t seed = 1;

	self->out = pool_committed(2 * BLOCK, 0);
	ASSERT_NE(NULL, self->out);
	self->in = self->out + BLOCK;
	for (size_t i = 0; i < BLOCK; i += 16)
		self->out[i] = seeded_next(&seed);
	self->fd = open(SCRATCH, O_TMPFILE | O_RDWR | O_DIRECT, 0600);
	ASSERT_LE(0, self->fd);
}

FIXTURE_TEARDOWN(ordinary)
{
	close(self->fd);
}

TEST_F(ordinary, direct_io)
{
	ASSERT_EQ(BLOCK, pwrite(self->fd, self->out, BLOCK, 0));
	ASSERT_EQ(BLOCK, pread(self->fd, self->in, BLOCK, 0));
	EXPECT_EQ(0, memcmp(self->out, self->in, BLOCK));
}

static int transfer_by_ring(int opcode, int fd, char *block)
{
	struct io_uring_params params = {};
	int ring = syscall(SYS_io_uring_setup, 1, &params);
	struct io_uring_sqe *request;
	char *queues;

	queues = mmap(NULL, PAGES(1), READ_WRITE, MAP_SHARED, ring,
		      IORING_OFF_SQ_RING);
	request = mmap(NULL, sizeof(*request), READ_WRITE, MAP_SHARED, ring,
		       IORING_OFF_SQES);
	if (queues == MAP_FAILED || request == MAP_FAILED)
		return -errno;

	*request = (struct io_uring_sqe){ .opcode = opcode,
					  .fd = fd,
					  .addr = (uintptr_t)block,
					  .len = BLOCK };
	*(uint32_t *)(queues + params.sq_off.tail) = 1;
	if (syscall(SYS_io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS,
		    NULL, 0) != 1)
		return -errno;
	return ((struct io_uring_cqe *)(queues + params.cq_off.cqes))->res;
}

TEST_F(ordinary, io_uring)
{
	ASSERT_EQ(BLOCK,
		  transfer_by_ring(IORING_OP_WRITE, self->fd, self->out));
	ASSERT_EQ(BLOCK, transfer_by_ring(IORING_OP_READ, self->fd, self->in));
	EXPECT_EQ(0, memcmp(self->out, self->in, BLOCK));
}

static void *lock_and_end(void *mutex)
{
	pthread_mutex_lock(mutex);
	return NULL;
}

TEST_F(ordinary, robust_futex)
{
	pthread_mutex_t *mutex = (pthread_mutex_t *)self->in;
	pthread_mutexattr_t attr;
	pthread_t thread;

	pthread_mutexattr_init(&attr);
	pthread_mutexattr_setrobust(&attr, PTHREAD_MUTEX_ROBUST);
	pthread_mutexattr_setprotocol(&attr, PTHREAD_PRIO_INHERIT);
	ASSERT_EQ(0, pthread_mutex_init(mutex, &attr));
	ASSERT_EQ(0, pthread_create(&thread, NULL, lock_and_end, mutex));
	pthread_join(thread, NULL);
	EXPECT_EQ(EOWNERDEAD, pthread_mutex_lock(mutex));
}

TEST_HARNESS_MAIN
