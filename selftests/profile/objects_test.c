// SPDX-License-Identifier: GPL-2.0-only
/*
 * The object list, as plug-ins come and go.
 * Runs on: host asan arm64
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

#include "kselftest_harness.h"
#include "unwind/objects.h"
#include "unwind/unwind.h"

static void enter_plugins(void)
{
	char path[PATH_MAX] = "";

	if (readlink("/proc/self/exe", path, sizeof(path) - 1) < 0 ||
	    chdir(dirname(path)) || chdir("plugins"))
		abort();
}

static __u64 frame_at(const void *code)
{
	int budget = MARKPOOL_MAX_OBJECTS;
	struct markpool_site site;

	if (mark_objects_refresh() ||
	    !markpool_codemap_find(&mark_objects()->map, (uintptr_t)code, &site,
				   &budget))
		abort();
	return site.frame;
}

static const struct markpool_object *record_of(__u64 frame)
{
	return mark_objects()->records[MARKPOOL_CODE_OBJECT(frame)];
}

TEST(plugins_keep_their_own_index_and_an_absolute_path)
{
	__u64 alpha, beta;
	void *plugin, *code;

	enter_plugins();
	plugin = dlopen("./alpha.so", RTLD_NOW);
	code = dlsym(plugin, "alpha");
	alpha = frame_at(code);
	ASSERT_EQ(MARKPOOL_KIND_CODE, MARKPOOL_FRAME_KIND(alpha));
	EXPECT_EQ((uintptr_t)code,
		  record_of(alpha)->bias + MARKPOOL_CODE_VADDR(alpha));
	EXPECT_EQ(20, record_of(alpha)->build_id_size);
	dlclose(plugin);
	EXPECT_EQ(MARKPOOL_KIND_ADDRESS, MARKPOOL_FRAME_KIND(frame_at(code)));

	beta = frame_at(dlsym(dlopen("./beta.so", RTLD_NOW), "beta"));
	EXPECT_NE(record_of(alpha), record_of(beta));
	EXPECT_EQ(alpha,
		  frame_at(dlsym(dlopen("./alpha.so", RTLD_NOW), "alpha")));
	ASSERT_EQ(0, chdir("/"));
	EXPECT_EQ(0, access(record_of(beta)->path, R_OK));
}

TEST(relative_path_is_right_after_a_change_of_directory)
{
	void *code;

	enter_plugins();
	code = dlsym(dlopen("./alpha.so", RTLD_NOW), "alpha");
	ASSERT_EQ(0, chdir("/"));
	EXPECT_EQ(0, access(record_of(frame_at(code))->path, R_OK));
}

TEST(plugin_that_takes_the_place_of_another_unseen_is_noticed)
{
	void *plugin;
	__u64 alpha;

	enter_plugins();
	plugin = dlopen("./alpha.so", RTLD_NOW);
	alpha = frame_at(dlsym(plugin, "alpha"));
	dlclose(plugin);
	plugin = dlopen("./beta.so", RTLD_NOW);
	EXPECT_NE(NULL, strstr(record_of(frame_at(dlsym(plugin, "beta")))->path,
			       "/beta.so"));
	EXPECT_EQ(
		0,
		mark_objects()->map.objects[MARKPOOL_CODE_OBJECT(alpha)].start);
}

#define COPIES 200

TEST(many_plugins_come_and_go_in_any_order)
{
	char paths[COPIES][32];
	void *plugins[COPIES] = {};
	__u64 frames[COPIES] = {};
	unsigned int seed = 1;
	int from;

	enter_plugins();
	from = open("alpha.so", O_RDONLY);
	for (int i = 0; i < COPIES; i++) {
		int fd = memfd_create("alpha", 0);

		ASSERT_GT(sendfile(fd, from, &(off_t){ 0 }, INT_MAX), 0);
		snprintf(paths[i], sizeof(paths[i]), "/proc/self/fd/%d", fd);
	}
	for (int step = 0; step < 5 * COPIES; step++) {
		int at = rand_r(&seed) % COPIES;

		if (plugins[at])
			dlclose(plugins[at]);
		plugins[at] = plugins[at] ? NULL : dlopen(paths[at], RTLD_NOW);
		if (rand_r(&seed) % 2)
			continue;
		for (int i = 0; i < COPIES; i++) {
			__u64 frame = frames[i];

			if (plugins[i]) {
				frames[i] =
					frame_at(dlsym(plugins[i], "alpha"));
				ASSERT_STREQ(paths[i],
					     record_of(frames[i])->path);
				ASSERT_EQ(frame ?: frames[i], frames[i]);
			} else if (frame) {
				ASSERT_EQ(0, mark_objects_refresh());
				ASSERT_EQ(0,
					  mark_objects()
						  ->map
						  .objects[MARKPOOL_CODE_OBJECT(
							  frame)]
						  .start);
			}
		}
	}
}

static __u32 nr_heard;

static void hear(uint32_t index, const struct markpool_object *record)
{
	if (index != nr_heard++ || record != mark_objects()->records[index])
		abort();
}

TEST(listener_hears_of_each_object_once_and_in_order)
{
	__u32 before;

	enter_plugins();
	ASSERT_EQ(0, mark_objects_refresh());
	mark_objects_listen(hear);
	before = nr_heard;
	EXPECT_EQ(mark_objects()->map.nr_objects, before);
	frame_at(dlopen("./alpha.so", RTLD_NOW));
	EXPECT_EQ(before + 1, nr_heard);
	mark_objects_listen(NULL);
	frame_at(dlopen("./beta.so", RTLD_NOW));
	EXPECT_EQ(before + 1, nr_heard);
}

TEST_HARNESS_MAIN
