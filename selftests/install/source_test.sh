#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Clone the tree, install it, and use the result from outside the checkout.
# Runs on: host
# shellcheck source=selftests/tap.sh
. "${0%/*}/../tap.sh"
# shellcheck source=selftests/install/origin.sh
. "${0%/*}/origin.sh"

work=$(mktemp -d)
prefix="$work/a prefix"
examples=$top/Documentation/examples
export PKG_CONFIG_PATH=$prefix/lib/pkgconfig
PATH=$prefix/bin:/usr/bin:/bin

in_clone() {
	make -s -C "$work/clone" CFLAGS=-O1 "$@"
}

install_from_a_clone() (
	set -e
	make_origin "$work/origin"
	git clone -q "file://$work/origin" "$work/clone"
	chmod 755 "$work"
	in_clone all
	find "$work/clone" | sort >"$work/built"
	in_clone install PREFIX="$prefix"
	find "$work/clone" | sort >"$work/installed"
)

# compile PACKAGE SOURCE: into ./program
compile() {
	eval "cc \"\$2\" -o program $(pkg-config --cflags --libs "$1")" \
		"-Wl,-rpath,${prefix@Q}/lib"
}

test_building_leaves_the_sources_alone() {
	assert_equal "$(git -C "$work/clone" status --short --ignored)" '!! build/'
}

# Under sudo, such a file would be root's, and "make clean" would then fail.
test_installing_adds_no_file_to_the_build() {
	diff "$work/built" "$work/installed"
}

test_an_ordinary_user_catches_a_late_allocation_from_a_moved_prefix() {
	local user=()

	((EUID)) || user=(as_user)
	cp -a "$prefix" moved
	cc -O2 -g "$examples/control_loop.c" -o loop
	run 3 "${user[@]}" moved/bin/markctl run --seal main -- ./loop
	assert_match "$stderr" 'control_loop\.c:[0-9]+'
	run 3 "${user[@]}" moved/bin/markctl run --thread loop --deadline 100ns -- ./loop
	assert_match "$stderr" '"loop" .* missed its deadline'
	run 0 moved/bin/markctl run --pin -- cat /proc/self/maps
	assert_match "$stdout" "$PWD/moved/lib/libmark-malloc"
}

test_pkg_config_builds_a_program() {
	compile libmark "$examples/arena.c"
	./program | diff - "$examples/arena.out"
	assert_match "$(readelf -d program)" 'BIND_NOW.*'
	assert_match "$(readelf -V program)" 'MARK_0'
}

test_pkg_config_keeps_libraries_that_no_symbol_asks_for() {
	echo 'int main(void) { return 0; }' >empty.c
	for library in libmark-malloc libmark-profile; do
		compile "$library" empty.c
		assert_match "$(readelf -d program)" "$library.so.1"
	done
}

test_meson_and_cmake_link_through_pkg_config() {
	echo 'int main(void) { return 0; }' >empty.c
	cat >meson.build <<-'END'
		project('user', 'c')
		executable('user', 'empty.c', dependencies: dependency('libmark-malloc'))
	END
	cat >CMakeLists.txt <<-'END'
		cmake_minimum_required(VERSION 3.13)
		project(user C)
		find_package(PkgConfig REQUIRED)
		pkg_check_modules(MALLOC REQUIRED IMPORTED_TARGET libmark-malloc)
		add_executable(user empty.c)
		target_link_libraries(user PkgConfig::MALLOC)
	END
	meson setup by-meson
	meson compile -C by-meson
	LDFLAGS=-Wl,--as-needed cmake -B by-cmake
	cmake --build by-cmake
	for program in by-{meson,cmake}/user; do
		"$program"
		assert_match "$(ldd "$program")" "$prefix/lib/libmark-malloc.so.1.*libc.so"
	done
}

test_pkg_config_replaces_alloca() {
	compile libmark-alloca "$examples/unchanged.c"
	./program | diff - "$examples/unchanged.out"
	assert_match "$(nm program)" 'U mark_'
}

test_pkg_config_links_statically() {
	compile libmark-static "$examples/arena.c"
	./program | diff - "$examples/arena.out"
	refute_match "$(readelf -d program)" libmark
	refute_match "$(pkg-config --cflags libmark-static)" MARK_STATIC_TLS
	assert_match "$(pkg-config --cflags libmark)" -DMARK_STATIC_TLS
}

test_cmake_builds_with_each_target() {
	cat >CMakeLists.txt <<-END
		cmake_minimum_required(VERSION 3.13)
		project(user C)
		find_package(markpool 0.2 REQUIRED)
		foreach(part mark mark_static malloc profile alloca)
		  add_executable(\${part} "$examples/arena.c")
		  target_link_libraries(\${part} markpool::\${part})
		endforeach()
	END
	cmake -B out -DCMAKE_PREFIX_PATH="$prefix"
	cmake --build out
	for part in mark mark_static malloc alloca; do
		out/"$part" | diff - "$examples/arena.out"
	done
	assert_match "$(readelf -d out/malloc)" libmark-malloc
	assert_match "$(readelf -d out/profile)" libmark-profile
	refute_match "$(readelf -d out/mark_static)" libmark
	sed -i 's/markpool 0.2/markpool 0.99/' CMakeLists.txt
	run 1 cmake -B out
}

test_cmake_runs_googletest_under_markctl() {
	cat >CMakeLists.txt <<-END
		cmake_minimum_required(VERSION 3.13)
		project(user CXX)
		enable_testing()
		find_package(GTest REQUIRED)
		find_package(markpool REQUIRED)
		add_executable(gain_test "$top/selftests/scope/subjects/gain.cpp")
		target_compile_options(gain_test PRIVATE -g -Wall -Wextra -pedantic -Werror)
		target_link_libraries(gain_test markpool::rt GTest::gtest_main)
		markpool_add_test(NAME sound COMMAND gain_test --gtest_filter=*Sound*)
		markpool_add_test(NAME all COMMAND gain_test)
		markpool_add_test(NAME locks OPTIONS --forbid lock COMMAND gain_test)
		markpool_add_test(NAME nothing COMMAND gain_test --gtest_filter=none)
	END
	cmake -B out -DCMAKE_PREFIX_PATH="$prefix"
	cmake --build out
	run 8 ctest --test-dir out --output-on-failure
	assert_match "$stdout" 'sound [. ]+Passed.* all [.*]+Failed.* locks [. ]+Passed.* nothing [.*]+Failed'
	assert_match "$stdout" "gain.cpp:$(grep -n 'no reserve' \
		"$top/selftests/scope/subjects/gain.cpp" | cut -d: -f1): Failure.*had 1 finding"
	assert_match "$stdout" 'PASSED  . 2 tests.*FAILED  . 1 test, listed below:[^G]*Gain.Grows'
	run 1 out/gain_test
	assert_match "$stdout" 'was not checked.*FAILED  . 3 tests'
}

# step NAME: run that step of the manual's GitHub workflow.
step() {
	sed -n "/- name: $1\$/,/^      - /s/^ \{10\}//p" realtime.yml >step.sh
	[[ -s step.sh ]]
	PATH=$prefix/bin:$PATH bash -e step.sh
}

test_recipe_for_ci_fails_only_on_new_findings() {
	cp "$top"/Documentation/examples/{ci/*,control_loop.[ch]} .
	touch controller.allow
	step Build
	run 8 step Check
	step Report
	assert_equal "$(jq -r '.runs[0].results[0].locations[0].physicalLocation |
		"\(.artifactLocation.uri):\(.region.startLine)"' build/controller.sarif)" control_loop.c:20
	cmake --build build --target baseline
	step Check
	sed -i 's/^\tqsort/\tfclose(fopen("\/", "r"));\n&/' control_loop.c
	step Build
	run 8 step Check
	assert_match "$stdout" 'calls fclose'
	refute_match "$stdout" 'calls qsort'
}

test_installed_headers_need_nothing_from_the_tree() {
	printf '#include <%s>\n' mark.h mark/repr.h linux/markpool{,_profile}.h >all.c
	cc -I"$prefix/include" -fsyntax-only all.c
	c++ -std=c++17 -I"$prefix/include" -fsyntax-only -include mark/pmr.hpp -xc++ all.c
}

test_man_pages_open() {
	for page in markctl.1 libmark.3 markpool.4; do
		run 0 man --warnings -M "$prefix/share/man" "$page"
		assert_match "$stdout" "NAME.*${page%.*} - "
		assert_equal "$stderr" ""
	done
}

# completions WORD...: what bash offers for the last
completions() (
	set +eE
	trap - ERR
	# shellcheck source=/dev/null
	. /usr/share/bash-completion/bash_completion
	# shellcheck source=/dev/null
	. "$prefix/share/bash-completion/completions/markctl"
	COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)) COMP_LINE=$*
	COMP_POINT=${#COMP_LINE}
	_markctl markctl
	echo "${COMPREPLY[*]}"
)

test_bash_completes_commands_options_and_values() {
	assert_equal "$(completions markctl s)" "show stat seal"
	assert_equal "$(completions markctl run --se)" --seal
	assert_equal "$(completions markctl run --late re)" "report reuse"
	assert_equal "$(completions markctl stat --format '')" "text json prometheus"
	assert_equal "$(completions markctl show --format sa)" sarif
	assert_equal "$(completions markctl show --so)" --source-root
}

test_a_staged_installation_works_and_is_removed_whole() {
	local settings=(DESTDIR="$PWD/stage" PREFIX=/opt/m LIBDIR=/opt/m/lib64/m)

	in_clone install "${settings[@]}"
	run 0 stage/opt/m/bin/markctl run -- true
	run 1 grep -rlI "$PWD" stage
	in_clone uninstall "${settings[@]}"
	assert_equal "$(find stage ! -type d -o -name mark)" ""
}

status=1
install_from_a_clone >"$work/log" 2>&1
# shellcheck disable=SC2181
if (($? == 0)); then
	(tap_main "$@")
	status=$?
else
	cat "$work/log"
fi
rm -rf "$work"
exit $status
