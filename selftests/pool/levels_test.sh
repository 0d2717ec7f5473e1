#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# What is above a level does not compile, and is not in a static link.
#
# Runs on: host

# shellcheck source=selftests/tap.sh
. "${0%/*}/../tap.sh"

# What each level adds: statements that use it, and the objects that hold it.
uses=(
	'mark_free(mark_default_pool(), mark_alloc(mark_default_pool(), 1));
	 mark_try_alloc(mark_default_pool(), 1);
	 mark_pool_seal(mark_default_pool(), MARK_SEAL_ALLOC);
	 mark_as_pool(mark_default_pool());
	 mark_set_storage_hook(0);'
	'mark_arena_create("a", 1, 0);
	 mark_alloc(mark_arena_create_in(0, 0, 0), 1);'
	'mark_alloc(mark_default_collection(), 1);
	 static const void *volatile kind = MARK_KIND_SLIM; (void)kind;'
	'mark_alloc(mark_heap_create("h", 1, 0), 1);
	 mark_free(mark_heap_create_in(0, 0, 0), 0);
	 MARK_COLLECTION(nodes);
	 mark_collection_create(0);
	 mark_alloc(mark_external_pool(), 1);
	 mark_alloc(mark_null_pool(), 1);
	 static struct mark_pool_ops ops; (void)ops;'
	'mark_heap_create("h", 1, MARK_HEAP_FAT);
	 static const void *volatile fat = MARK_KIND_FAT; (void)fat;'
)
objects=(
	'bump|default|operations'
	'arena'
	'default_collection|slim|heap.*'
	'collection|reserve|aliases'
	'chunks|fat.*'
)

# program STATEMENTS
program() {
	printf '#include <mark.h>\nint main(void) {\n%s\nreturn 0; }\n' "$1" >main.c
}

# link LEVEL FLAGS...: all that the level has, as ./main.
link() {
	program "${uses[*]:0:$1+1}"
	cc -I"$top/lib/include" -DMARK_SM="$1" "${@:2}" main.c \
		"$build/libmark.a" -o main
}

# The external symbols that are both in ./main and in the objects that match.
linked_from() {
	comm -12 <(nm -gj --defined-only main | sort) \
		<(nm -gA --defined-only "$build/libmark.a" |
			awk -F '[: ]' -v name="^($1)[.]o$" '$2 ~ name { print $NF }' | sort)
}

test_going_above_the_level_is_an_error_that_names_it() {
	for level in 1 2 3 4; do
		while read -r statement; do
			program "$statement"
			for cc in gcc clang; do
				run 1 "$cc" -fsyntax-only -I"$top/lib/include" \
					-DMARK_SM=$((level - 1)) main.c
				assert_match "$stderr" "error: .*needs MARK_SM=$level"
			done
		done <<<"${uses[level]}"
	done
}

test_a_static_link_holds_its_level_and_nothing_above() {
	for level in 0 1 2 3 4; do
		for flags in -O0 '-O2 -DMARK_EX=0'; do
			# shellcheck disable=SC2086
			link "$level" -Wall -Wextra -Werror $flags
			[[ $(linked_from "${objects[level]}") ]]
			for above in "${objects[@]:level+1}"; do
				assert_equal "$(linked_from "$above")" ''
			done
			refute_match "$(nm --defined-only main)" mark_call_guarded
		done
	done
}

test_cxx_without_exceptions_is_refused_the_verbs_that_raise() {
	program 'mark_alloc(mark_default_pool(), 1);'
	run 1 c++ -fno-exceptions -fsyntax-only -I"$top/lib/include" -x c++ main.c
	assert_match "$stderr" 'would skip destructors'
}

tap_main "$@"
