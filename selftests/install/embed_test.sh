#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# libmark inside other projects: linked into plug-ins, and built by their CMake.
# Runs on: host
# shellcheck source=selftests/tap.sh
. "${0%/*}/../tap.sh"
# shellcheck source=selftests/install/origin.sh
. "${0%/*}/origin.sh"

subjects=$top/selftests/install/subjects
examples=$top/Documentation/examples

# forty_of PLUGIN: makes ./host, and the copies ./copy-*.so.
forty_of() {
	cc -D_GNU_SOURCE "$subjects/host.c" -o host
	for i in {1..40}; do cp "$1" "copy-$i.so"; done
}

# voice FLAGS...: as ./voice.so
voice() {
	cc -O2 -g -shared -fPIC -I"$top/lib/include" "$subjects/voice.c" \
		"$build/libmark.a" -Wl,-z,now "$@" -o voice.so
	forty_of voice.so
}

test_forty_plugins_load_work_and_close() {
	voice
	./host ./copy-*.so
}

test_a_plugin_keeps_its_own_copy_in_a_host_that_has_one() {
	voice -Wl,--exclude-libs,libmark.a,--gc-sections
	LD_PRELOAD=$build/libmark.so ./host ./copy-*.so
}

test_a_static_program_links_without_a_warning() {
	run 0 cc -static -I"$top/lib/include" "$examples/arena.c" "$build/libmark.a" -o arena
	assert_equal "$stderr" ""
	./arena | diff - "$examples/arena.out"
}

test_fetch_content_gives_each_target_from_a_git_url() {
	make_origin "$PWD/origin"
	cat >CMakeLists.txt <<-END
		cmake_minimum_required(VERSION 3.14)
		project(user C)
		enable_testing()
		add_compile_options(-Wall -Wextra -pedantic -Werror -Wno-format)
		include(FetchContent)
		FetchContent_Declare(markpool GIT_REPOSITORY "file://$PWD/origin" GIT_TAG main)
		FetchContent_MakeAvailable(markpool)
		foreach(part mark mark_static malloc profile)
		  add_executable(\${part} "$examples/arena.c")
		  target_link_libraries(\${part} markpool::\${part})
		endforeach()
		add_executable(unchanged "$examples/unchanged.c")
		target_link_libraries(unchanged markpool::alloca)
		add_executable(echo "$examples/echo.c")
		target_link_libraries(echo markpool::rt)
		markpool_add_test(NAME echo OPTIONS --forbid alloc COMMAND echo)
		add_library(voice MODULE "$subjects/voice.c")
		target_link_libraries(voice markpool::mark_static)
	END
	cmake -B out -DCMAKE_BUILD_TYPE=Debug
	env -u MAKEFLAGS cmake --build out -j2
	for part in mark mark_static malloc; do
		out/"$part" | diff - "$examples/arena.out"
	done
	out/unchanged | diff - "$examples/unchanged.out"
	assert_match "$(readelf -d out/malloc)" libmark-malloc.so.1
	assert_match "$(readelf -d out/profile)" libmark-profile.so.1
	ctest --test-dir out --no-tests=error --output-on-failure
	forty_of out/libvoice.so
	./host ./copy-*.so
}

test_fetch_content_takes_a_directory_or_an_archive() {
	local source

	make_origin "$PWD/origin"
	git -C origin archive --prefix=markpool/ -o "$PWD/markpool.tar" main
	for source in "SOURCE_DIR \"$top\"" "URL \"file://$PWD/markpool.tar\""; do
		cat >CMakeLists.txt <<-END
			cmake_minimum_required(VERSION 3.14)
			project(user C)
			include(FetchContent)
			FetchContent_Declare(markpool $source)
			FetchContent_MakeAvailable(markpool)
			add_executable(echo "$examples/echo.c")
			target_link_libraries(echo markpool::rt)
		END
		rm -rf out
		cmake -B out
		env -u MAKEFLAGS cmake --build out
		run 3 markctl run -- out/echo
		assert_match "$stderr" '2 locks in scopes'
	done
}

tap_main "$@"
