// SPDX-License-Identifier: GPL-2.0-only
/*
 * The conventions that every ioctl shares.
 * Runs on: 6.1 6.12 debug
 */
#include <stddef.h>

#include "abi.h"
#include "kselftest_harness.h"

FIXTURE(ioctl)
{
	int fd;
	/* A page, and after it one that is not mapped. */
	uint32_t *arg;
};

FIXTURE_VARIANT(ioctl)
{
	unsigned long command;
	uint32_t size;
	/* The size that it was released with, if it has grown since. */
	uint32_t first_size;
	/* The result for an argument that is all zeroes but for its size. */
	int blank;
};

#define IOCTL_VARIANT(type, name, result, ...)                             \
	FIXTURE_VARIANT_ADD(ioctl, type)                                   \
	{                                                                  \
		.command = MARKPOOL_IOC_##name,                            \
		.size = sizeof(struct markpool_##type), .blank = (result), \
		__VA_ARGS__                                                \
	}

IOCTL_VARIANT(create, CREATE, -EINVAL);
IOCTL_VARIANT(commit, COMMIT, -ENOENT);
IOCTL_VARIANT(seal, SEAL, -EINVAL);
IOCTL_VARIANT(info, INFO, 0);
IOCTL_VARIANT(seal_process, SEAL_PROCESS, 0, .first_size = 80);
IOCTL_VARIANT(attach, ATTACH, -ESRCH);
IOCTL_VARIANT(monitor, MONITOR, -EFAULT, .first_size = 40);
IOCTL_VARIANT(recorder, RECORDER, -EINVAL);

FIXTURE_SETUP(ioctl)
{
	char *pages = map_private(PAGES(2));

	ASSERT_EQ(0, mprotect(pages + PAGES(1), PAGES(1), PROT_NONE));
	self->arg = (uint32_t *)pages;
	self->arg[0] = variant->size;
	self->fd = variant->command == MARKPOOL_IOC_MONITOR ?
			   attach_to(getpid()) :
			   abi_open();
	ASSERT_LE(0, self->fd);
}

FIXTURE_TEARDOWN(ioctl)
{
	close(self->fd);
}

TEST_F(ioctl, size_may_grow_by_zeroes_alone)
{
	const uint32_t refused[] = {
		0, 4, (variant->first_size ?: variant->size) - 1
	};
	char *tail = (char *)self->arg + variant->size;

	for (size_t i = 0; i < ARRAY_SIZE(refused); i++) {
		self->arg[0] = refused[i];
		EXPECT_EQ(-EINVAL,
			  abi_call(self->fd, variant->command, self->arg));
	}
	self->arg[0] = UINT32_MAX;
	EXPECT_EQ(-E2BIG, abi_call(self->fd, variant->command, self->arg));

	self->arg[0] = variant->size + 8;
	tail[7] = 1;
	EXPECT_EQ(-E2BIG, abi_call(self->fd, variant->command, self->arg));
	EXPECT_EQ(0, sysfs_count());

	tail[7] = 0;
	tail[8] = 'x';
	EXPECT_EQ(variant->blank,
		  abi_call(self->fd, variant->command, self->arg));
	EXPECT_EQ(variant->size + 8, self->arg[0]);
	EXPECT_EQ('x', tail[8]);
}

TEST_F(ioctl, bad_pointer_flag_or_command_is_refused)
{
	uint32_t *last = (uint32_t *)((char *)self->arg + PAGES(1)) - 1;

	*last = variant->size;
	EXPECT_EQ(-EFAULT, abi_call(self->fd, variant->command, NULL));
	EXPECT_EQ(-EFAULT, abi_call(self->fd, variant->command, last));
	EXPECT_EQ(-ENOTTY,
		  abi_call(self->fd, variant->command | IOC_INOUT, self->arg));
	EXPECT_EQ(-ENOTTY,
		  abi_call(self->fd, variant->command ^ 0x100, self->arg));

	self->arg[1] = 1U << 31;
	EXPECT_EQ(-EOPNOTSUPP, abi_call(self->fd, variant->command, self->arg));
	EXPECT_EQ(0, sysfs_count());
}

TEST(unknown_numbers_are_refused)
{
	uint32_t arg[64] = { sizeof(arg) };

	EXPECT_EQ(-ENOTTY, abi_call(-1, _IO(MARKPOOL_IOC_TYPE, 0x0f), arg));
	EXPECT_EQ(-ENOTTY, abi_call(-1, _IO(MARKPOOL_IOC_TYPE, 0xff), arg));
}

TEST(fresh_descriptor_tells_the_version_and_changes_nothing)
{
	struct markpool_info info, expected = {
		.size = sizeof(info),
		.out_version = MARKPOOL_ABI_VERSION,
	};

	memset(&info, 0xff, sizeof(info));
	memcpy(&info, &expected, offsetof(struct markpool_info, out_version));
	ASSERT_EQ(0, abi_call(-1, MARKPOOL_IOC_INFO, &info));
	EXPECT_EQ(0, memcmp(&expected, &info, sizeof(info)));
	EXPECT_EQ(0, sysfs_count());
	EXPECT_EQ(NULL, anchor_page());
}

TEST(seal_that_cannot_reply_does_not_happen)
{
	struct markpool_seal_process *request = (void *)map_private(PAGES(1));

	*request = seal_request();
	ASSERT_EQ(0, mprotect(request, PAGES(1), PROT_READ));
	EXPECT_EQ(-EFAULT, abi_call(-1, MARKPOOL_IOC_SEAL_PROCESS, request));
	EXPECT_EQ(0, info_of(NULL).out_state);
	EXPECT_EQ(0, info_of(NULL).out_pinned_bytes);
}

TEST(device_is_closed_to_other_users)
{
	ASSERT_EQ(0, setresgid(TEST_UID, TEST_UID, TEST_UID));
	ASSERT_EQ(0, setresuid(TEST_UID, TEST_UID, TEST_UID));
	EXPECT_EQ(-EACCES, abi_open());
}

TEST_HARNESS_MAIN
