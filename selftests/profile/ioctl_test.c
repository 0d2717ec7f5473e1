// SPDX-License-Identifier: GPL-2.0-only
/*
 * What the profiler's ioctls refuse.
 * Runs on: 6.1 6.12
 */
#include "events.h"
#include "kselftest_harness.h"

#define START(...) CALL(-1, PROFILE_START, profile_start, __VA_ARGS__)
#define STOP(...) CALL(-1, PROFILE_STOP, profile_stop, __VA_ARGS__)
#define PLACE(...) CALL(-1, OBJECT_PLACE, object_place, __VA_ARGS__)
#define WATCH(...) CALL(-1, WATCH, watch, __VA_ARGS__)

union record {
	struct markpool_object object;
	char bytes[sizeof(struct markpool_object) + 8];
};

static const union record sound = {
	.object = { .size = sizeof(sound), .length = 4096 },
};

static int add(__u32 index, const union record *record,
	       const struct markpool_row *rows, __u32 nr_rows)
{
	return CALL(-1, OBJECT_ADD, object_add, .index = index,
		    .object = (uintptr_t)record, .rows = (uintptr_t)rows,
		    .nr_rows = nr_rows);
}

#define ADD_WITH(field, value)                \
	({                                    \
		union record changed = sound; \
		changed.object.field = value; \
		add(0, &changed, NULL, 0);    \
	})

TEST(start_and_stop)
{
	EXPECT_EQ(-EINVAL, START(.hz = 0));
	EXPECT_EQ(-EINVAL, START(.hz = MARKPOOL_MAX_HZ + 1));
	EXPECT_EQ(-EINVAL, START(.hz = 1, .nodes = 1000));
	EXPECT_EQ(-EINVAL, START(.hz = 1, .nodes = MARKPOOL_MIN_NODES / 2));
	EXPECT_EQ(-EINVAL, START(.hz = 1, .nodes = MARKPOOL_MAX_NODES * 2));
	EXPECT_EQ(-EOPNOTSUPP, START(.hz = 1, .reserved = 1));
	EXPECT_EQ(-ENOENT, STOP());
	EXPECT_EQ(0, own_id());

	EXPECT_EQ(0, START(.hz = 7, .nodes = MARKPOOL_MIN_NODES));
	EXPECT_EQ(-EBUSY, START(.hz = 9));
	EXPECT_EQ(7, sysfs_number(own_id(), "profile/hz"));
	EXPECT_EQ(-EOPNOTSUPP, STOP(.reserved = 1));
	EXPECT_EQ(0, STOP());
	EXPECT_EQ(-ENOENT, STOP());
}

TEST(objects)
{
	const struct markpool_row unsorted[] = { { .start = 8 },
						 { .start = 8 } };
	const struct markpool_row unknown = { .rule = MARKPOOL_RULE_DETOUR +
						      1 };
	union record endless = sound;

	EXPECT_EQ(-ENOENT, PLACE(.index = 0));
	EXPECT_EQ(-EFAULT, add(0, NULL, NULL, 0));
	EXPECT_EQ(-EFAULT, add(0, &sound, NULL, 1));
	EXPECT_EQ(-EINVAL, add(1, &sound, NULL, 0));
	EXPECT_EQ(-EINVAL, add(0, &sound, unsorted, 2));
	EXPECT_EQ(-EINVAL, add(0, &sound, &unknown, 1));
	EXPECT_EQ(-ENOSPC, add(0, &sound, unsorted, UINT32_MAX));
	EXPECT_EQ(-EINVAL, ADD_WITH(size, sizeof(sound.object)));
	EXPECT_EQ(-EINVAL, ADD_WITH(size, sizeof(sound) - 1));
	EXPECT_EQ(-EINVAL, ADD_WITH(size, 1 << 20));
	EXPECT_EQ(-EINVAL, ADD_WITH(build_id_size, 33));
	EXPECT_EQ(-EINVAL, ADD_WITH(length, 0));
	EXPECT_EQ(-EINVAL, ADD_WITH(length, 1ULL << 32));
	EXPECT_EQ(-EINVAL, ADD_WITH(vaddr, -4096ULL));
	memset(endless.bytes + sizeof(endless.object), 'x', 8);
	EXPECT_EQ(-EINVAL, add(0, &endless, NULL, 0));

	EXPECT_EQ(0, add(0, &sound, unsorted, 1));
	EXPECT_EQ(-EEXIST, add(0, &sound, NULL, 0));
	EXPECT_EQ(-ENOENT, PLACE(.index = 1));
	EXPECT_EQ(-EINVAL, PLACE(.start = 0xffffffff81000000));
	EXPECT_EQ(0, PLACE(.start = 1 << 20));
}

TEST(objects_are_limited_in_number)
{
	struct markpool_object_add request = { .size = sizeof(request),
					       .object = (uintptr_t)&sound };
	int fd = abi_open(), error;

	while (!(error = abi_call(fd, MARKPOOL_IOC_OBJECT_ADD, &request)))
		request.index++;
	EXPECT_EQ(-ENOSPC, error);
	EXPECT_EQ(MARKPOOL_MAX_OBJECTS, request.index);
}

TEST(read_gives_a_whole_file_or_its_size)
{
	struct markpool_profile_read read = { .size = sizeof(read) };
	struct {
		struct markpool_profile_header header;
		union record record;
	} file = { 0 };

	EXPECT_EQ(-ENOENT, abi_call(-1, MARKPOOL_IOC_PROFILE_READ, &read));
	ASSERT_EQ(0, add(0, &sound, NULL, 0));
	read.bytes = sizeof(file);
	EXPECT_EQ(-EFAULT, abi_call(-1, MARKPOOL_IOC_PROFILE_READ, &read));

	read.buffer = (uintptr_t)&file;
	read.bytes--;
	EXPECT_EQ(0, abi_call(-1, MARKPOOL_IOC_PROFILE_READ, &read));
	EXPECT_EQ(sizeof(file), read.out_bytes);
	EXPECT_EQ(0, file.header.version);

	read.bytes++;
	EXPECT_EQ(0, abi_call(-1, MARKPOOL_IOC_PROFILE_READ, &read));
	EXPECT_EQ(0, memcmp(file.header.magic, "MARKPROF", 8));
	EXPECT_EQ(getpid(), (pid_t)file.header.pid);
	EXPECT_EQ(0, memcmp(file.record.bytes, sound.bytes, sizeof(sound)));
}

TEST(watch)
{
	EXPECT_EQ(-EOPNOTSUPP, WATCH(.flags = 1U << 31));
	EXPECT_EQ(-EINVAL, WATCH(.phase = MARKPOOL_PHASE_IGNORED + 1));
	EXPECT_EQ(-EINVAL, WATCH(.flags = MARKPOOL_WATCH_TRAP,
				 .phase = MARKPOOL_PHASE_WARMUP));
	EXPECT_EQ(-ESRCH, WATCH(.tid = getppid()));
	EXPECT_EQ(-ESRCH, WATCH(.tid = UINT32_MAX));
	EXPECT_EQ(0, own_id());
}

TEST_HARNESS_MAIN
