// SPDX-License-Identifier: GPL-2.0-only
/*
 * Which frame heads a site, wherever the code around it was installed.
 * Runs on: host asan
 */
#include <kselftest_harness.h>

#include "symbols/owner.h"

#define APP "/home/ann/robot/build/app"
#define OWN "step|/home/ann/robot/src/step.c|" APP
#define SYSTEM "/usr/lib/x86_64-linux-gnu/"

/* Each is "FUNCTION|FILE|OBJECT", and an empty part is not known. */
static uint32_t push(struct run *run, uint32_t stack, const char *text)
{
	g_auto(GStrv) parts = g_strsplit(text, "|", 0);
	struct frame frame = {
		.function = *parts[0] ? run_text(run, parts[0]) : NULL,
		.file = *parts[1] ? run_text(run, parts[1]) : NULL,
		.object = run_text(run, parts[2]),
	};

	return tree_append(&run->stacks, stack, run_add_frame(run, &frame));
}

/* Which heads the site where @outer calls @inner, and that calls libc. */
static const char *head(const char *outer, const char *inner)
{
	struct run *run = run_new();
	uint32_t caller =
		push(run, push(run, TREE_ROOT, "_start||" APP), outer);
	uint32_t callee = push(run, caller, inner);
	uint32_t own = stack_own_part(run, push(run, callee,
						"strdup||/lib/libc.so.6"));

	run_free(run);
	g_assert_true(own == caller || own == callee);
	return own == callee ? inner : outer;
}

TEST(own_line_heads_a_call_into_a_library)
{
	static const char *const libraries[] = {
		"push|/rustc/59807616/library/alloc/src/vec/mod.rs|" APP,
		"push|/usr/src/rustc-1.63.0/library/core/src/ptr/mod.rs|" APP,
		"de|/home/ann/.cargo/registry/src/x/serde-1.0/src/de.rs|" APP,
		"f|/home/ann/miniconda3/envs/rt/include/c++/v1/new|" APP,
		"f|/home/ann/micromamba/envs/rt/include/fmt/format.h|" APP,
		"f|/opt/ros/humble/include/rclcpp/node.hpp|" APP,
		"f|/usr/local/include/eigen3/Eigen/Memory.h|" APP,
		"f|/home/ann/.conan2/p/fmt/p/include/fmt/core.h|" APP,
		"f|/home/ann/robot/vcpkg_installed/x64/include/a.h|" APP,
		"f|/home/ann/robot/build/_deps/json-src/json.hpp|" APP,
		"f|/home/ann/robot/third_party/lua/lmem.c|" APP,
		"runtime.cgocall|/usr/lib/go-1.19/src/runtime/cgocall.go|" APP,
		"f|/home/ann/go/pkg/mod/x/y@v1/y.go|" APP,
		"__gnat_malloc|s-memory.adb|" SYSTEM "libgnat-12.so",
		"f|/home/ann/gcc/libgfortran/io/unit.c|/home/ann/libgfortran.so.5",
		"sqlite3Malloc|./sqlite3.c|" SYSTEM "libsqlite3.so.0",
		"f|/usr/src/debug/foo-1.0/foo.c|/usr/lib64/libfoo.so.1",
		"f|/home/ann/foo/foo.c|/usr/local/lib/libfoo.so",
		"f|/work/foo.c|/opt/vendor/lib/libfoo.so.2",
		"f|../spa/alsa.c|" SYSTEM "spa-0.2/alsa/libspa-alsa.so",
		"f||/srv/sdk/libvendor.so",
		"from_an_archive||" APP,
	};

	for (size_t i = 0; i < G_N_ELEMENTS(libraries); i++)
		EXPECT_STREQ(OWN, head(OWN, libraries[i]));
}

TEST(own_function_heads_it_where_there_are_no_lines)
{
	static const char *const libraries[] = {
		"alloc::raw_vec::finish_grow||" APP,
		"<alloc::vec::Vec<T> as core::clone::Clone>::clone||" APP,
		"<&T as core::fmt::Display>::fmt||" APP,
		"__rdl_alloc||" APP,
		"operator new||" APP,
		"_gfortran_st_write||" APP,
		"system__secondary_stack__ss_allocate||" APP,
		"runtime.asmcgocall||" APP,
		"f||/opt/vendor/lib/libfoo.so",
		"f|/home/ann/foo/foo.c|/usr/local/lib/libfoo.so",
	};

	for (size_t i = 0; i < G_N_ELEMENTS(libraries); i++)
		EXPECT_STREQ("step||" APP, head("step||" APP, libraries[i]));
	EXPECT_STRNE("step||" APP,
		     head("step||" APP, "core::Engine::run||" APP));
	EXPECT_STRNE("step||" APP,
		     head("step||" APP,
			  "<app::Arm as core::ops::drop::Drop>::drop||" APP));
}

TEST(own_library_is_the_users)
{
	EXPECT_STRNE(OWN, head(OWN, "f|/home/ann/robot/include/arm.h|" APP));
	EXPECT_STRNE(OWN,
		     head(OWN,
			  "core::ops::run|/home/ann/robot/core/ops.cpp|" APP));
	EXPECT_STRNE(
		OWN,
		head(OWN,
		     "f|/home/ann/robot/arm.c|/home/ann/robot/build/lib/libarm.so"));
}

TEST(plugin_in_a_host_of_the_system_is_the_users)
{
	static const char *const hosts[] = {
		"run||/usr/bin/jalv",
		"run|../src/jalv.c|/usr/bin/jalv",
		"run||/usr/lib/ardour7/ardour-7.3.0",
		"run|./jack.c|" SYSTEM "libjack.so.0",
	};
	static const char *const plugins[] = {
		"fx|/home/ann/fx/fx.c|/usr/lib/lv2/fx.lv2/fx.so",
		"fx|./fx.c|/usr/lib/ladspa/fx.so",
		"fx|/home/ann/fx/fx.c|" SYSTEM "libfx.so",
		"fx||/home/ann/.lv2/fx.lv2/fx.so",
	};

	for (size_t h = 0; h < G_N_ELEMENTS(hosts); h++)
		for (size_t p = 0; p < G_N_ELEMENTS(plugins); p++)
			EXPECT_STREQ(plugins[p], head(hosts[h], plugins[p]));
}

TEST(host_whose_path_starts_that_of_its_plugin_is_not_under_test)
{
	struct run *run = run_new();
	uint32_t host = push(run, push(run, TREE_ROOT, "_start||" APP), OWN);
	uint32_t plugin = push(run, host, "fx||" APP "-fx.so");

	run->within = "/other.so," APP "-fx.so";
	EXPECT_EQ(plugin, stack_own_part(run, plugin));
	run_free(run);
}

TEST_HARNESS_MAIN
