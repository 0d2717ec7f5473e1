#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The Debian packages, unpacked outside the checkout, work without the module.
# Runs on: host
# shellcheck source=selftests/tap.sh
. "${0%/*}/../tap.sh"

examples=$top/Documentation/examples
libdir=root/usr/lib/$(cc -print-multiarch)

unpack() {
	local package

	for package in libmark1 libmark-dev markpool-tools; do
		dpkg-deb -x "$build/deb/${package}"_*.deb root
	done
	PATH=$PWD/root/usr/bin:/usr/bin:/bin
}

test_everything_gives_the_version_of_the_changelog() {
	local version package

	unpack
	version=$(grep -m1 -xE '[0-9]+(\.[0-9]+){2}' "$top/Documentation/changelog.rst")
	assert_equal "$(markctl --version)" "markctl $version"
	assert_equal "$(PKG_CONFIG_PATH=$libdir/pkgconfig pkg-config --modversion libmark)" \
		"$version"
	for package in "$build"/deb/*.deb; do
		assert_equal "$(dpkg-deb -f "$package" Version)" "$version"
	done
}

test_markctl_tells_a_late_loop_from_a_sound_one() {
	unpack
	cc -O2 -g "$examples/control_loop.c" -o late
	cc -O2 -g "$examples/control_loop_fixed.c" -o sound
	run 3 markctl run --seal 500ms -- ./late
	assert_match "$stderr" 'control_loop\.c:20 in filter'
	run 0 markctl run --seal 500ms -- ./sound
	assert_match "$stderr" CLEAN
	run 3 markctl run --thread sound --deadline 100ns -- ./sound
	assert_match "$stderr" '"sound" .* missed its deadline'
}

test_cmake_finds_the_libraries_and_markctl() {
	unpack
	cat >CMakeLists.txt <<-END
		cmake_minimum_required(VERSION 3.13)
		project(user C)
		enable_testing()
		find_package(markpool 0.2 REQUIRED)
		add_executable(application "$examples/application.c")
		target_link_libraries(application markpool::malloc)
		markpool_add_test(NAME application COMMAND application)
	END
	PATH=/usr/bin:/bin cmake -B out -DCMAKE_PREFIX_PATH="$PWD/root/usr"
	cmake --build out
	run 0 ctest --test-dir out --verbose
	assert_match "$stdout" "$PWD/root/usr/bin/markctl .*markctl: CLEAN"
}

tap_main "$@"
