#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Names for addresses: DWARF, symbols, separate files, and none that is wrong.
# Runs on: host asan

# shellcheck source=selftests/markctl/common.sh
. "${0%/*}/common.sh"

source=$here/subjects/shapes.cpp

build_id() {
	readelf -n "$1" | awk '/Build ID/ { print $3 }'
}

# calls_to FUNCTION FILE: the addresses of the calls.
calls_to() {
	objdump -d "$2" | awk -v to="<$1@plt>" '$NF == to { print "0x" $1 }' | tr -d :
}

# profile_of FILE ADDRESS...: one fault at each, and each in a thread of its own.
profile_of() {
	{
		echo "object $(realpath "$1") $(build_id "$1")"
		printf '%s\n' "${@:2}" | awk '{ print "faults 1 thread=" NR " code=0," $1 }'
	} | craft_profile
}

# compile COMPILER [FLAG...]: "shapes", and a profile of its call to calloc().
compile() {
	"$@" -O2 -g -Wl,--build-id -o shapes "$source"
	profile_of shapes "$(calls_to calloc shapes)"
}

line_of() {
	grep -n "/\* $1 \*/" "$source" | cut -d: -f1
}

expect_source_lines() {
	assert_equal "$(query profile '.processes[0].sites[0].stack[] |
		"\(.function) \(.file | sub(".*/"; "")):\(.line) \(.inlined)"')" \
		"shapes::Box<long>::make shapes.cpp:$(line_of make) true
shapes::fill shapes.cpp:$(line_of fill) true
shapes::draw shapes.cpp:$(line_of draw) false"
}

expect_no_names() {
	run 0 markctl show profile --format folded --event fault
	assert_match "$stdout" '^shapes\+0x[0-9a-f]+ 1$'
}

test_inlined_calls_are_frames_with_their_lines() {
	compile g++
	expect_source_lines
	compile g++ -no-pie -gdwarf-4
	expect_source_lines
	compile g++ -gsplit-dwarf
	expect_source_lines
	compile clang++
	expect_source_lines
}

test_symbols_serve_without_debug_information() {
	compile g++
	strip --strip-debug shapes
	assert_equal "$(markctl show profile --format folded --event fault)" "shapes::draw 1"
}

test_debug_file_is_found_by_build_id() {
	local id

	compile g++
	id=$(build_id shapes)
	mkdir -p "debug/.build-id/${id:0:2}"
	objcopy --only-keep-debug shapes "debug/.build-id/${id:0:2}/${id:2}.debug"
	strip shapes
	expect_no_names
	MARK_DEBUG_PATH=$PWD/debug expect_source_lines
}

test_debug_file_is_found_by_its_link() {
	compile g++
	objcopy --only-keep-debug shapes shapes.dbg
	objcopy --strip-all --add-gnu-debuglink=shapes.dbg shapes
	expect_source_lines
}

test_debuginfod_is_not_asked() {
	local id

	compile g++
	id=$(build_id shapes)
	mkdir -p "server/buildid/$id"
	cp shapes "server/buildid/$id/debuginfo"
	strip shapes
	DEBUGINFOD_URLS=file://$PWD/server DEBUGINFOD_CACHE_PATH=$PWD/cache expect_no_names
}

test_stripped_function_is_one_row_and_borrows_no_name() {
	local start calls

	compile g++ -rdynamic
	start=$(nm -C shapes | awk '/nameless/ { sub(/^0+/, ""); print $1 }')
	mapfile -t calls < <(calls_to puts shapes)
	strip shapes
	profile_of shapes "${calls[@]}"
	assert_equal "$(markctl show profile --format folded --event fault)" "shapes+0x$start 2"
	assert_match "$(markctl show profile --event fault)" "shapes\+${calls[1]}: 1 page fault"
}

test_stubs_are_named_as_such() {
	compile g++
	profile_of shapes "0x$(objdump -d shapes | awk '/<puts@plt>:/ { print $1 }')"
	assert_equal "$(markctl show profile --format folded --event fault)" "[plt] 1"
}

test_changed_or_missing_binary_is_noticed() {
	compile g++
	g++ -O1 -g -Wl,--build-id -o shapes "$source"
	expect_no_names
	assert_match "$stderr" "no names for .*/shapes: it has changed"
	rm shapes
	expect_no_names
	assert_match "$stderr" "no names for .*/shapes: No such file"
	mkfifo shapes
	expect_no_names
}

test_binary_without_a_build_id_is_known_by_its_size() {
	g++ -O2 -g -Wl,--build-id=none -o shapes "$source"
	craft_profile <<-EOF
		object $PWD/shapes - $(($(readelf -lW shapes | awk '/LOAD.* E / { print $3 "+" $6 }')))
		faults 1 thread=1 code=0,$(calls_to calloc shapes)
	EOF
	expect_source_lines
	g++ -O0 -g -Wl,--build-id=none -o shapes "$source"
	expect_no_names
	assert_match "$stderr" "it has changed"
}

test_lines_agree_with_llvm_throughout_a_program() {
	local addresses

	# GCC gives some cold code no line, and libdw then has the line of the code before it.
	mapfile -t addresses < <(objdump -d -j .text "$build/markctl" |
		awk '/>:$/ { cold = /\.cold/ }
			!cold && /\t(call|bl) / && ++n % 7 == 0 { print "0x" $1 }' | tr -d :)
	profile_of "$build/markctl" "${addresses[@]}"
	query profile '.processes[0].sites | map({thread: .threads[], stack}) | sort_by(.thread)[] |
		.stack[] | select(.file) | "\(.file | sub(".*/"; "")):\(.line)"' >ours
	llvm-addr2line -s -i -e "$build/markctl" "${addresses[@]}" | awk '!/\?|:0/ { print $1 }' >theirs
	(($(wc -l <theirs) > 200))
	diff theirs ours
}

tap_main "$@"
