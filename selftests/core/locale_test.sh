#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Sizes, times and choices read the same in any locale.
#
# Runs on: host

# shellcheck source=selftests/tap.sh
. "${0%/*}/../tap.sh"

test_capitals_are_read_where_I_is_not_the_capital_of_i() {
	cat >charmap <<-'EOF'
		<escape_char> /
		CHARMAP
		<U0000>..<U007F> /x00
		END CHARMAP
	EOF
	cat >definition <<-'EOF'
		LC_CTYPE
		tolower (<U004D>,<U006D>);(<U004E>,<U006E>);(<U0042>,<U0062>)
		END LC_CTYPE
	EOF
	# It warns of the categories that are missing.
	run 1 localedef -c -f ./charmap -i ./definition ./dotless
	cc -I"$top/lib/include" -x c - -x none "$build/libmark.a" -o main <<-'EOF'
		#include <ctype.h>
		#include <locale.h>
		#include <mark/units.h>
		#include <stdio.h>
		int main(void) {
			size_t bytes = 0;
			uint64_t ns = 0;
			setlocale(LC_CTYPE, "dotless");
			mark_parse_size("1 MIB", &bytes);
			mark_parse_time("1 MIN", &ns);
			printf("%c %zu %lu %d", tolower('I'), bytes, ns,
			       mark_parse_word("MIN", (const char *[]){ "min", NULL }));
		}
	EOF
	run 0 env LOCPATH="$PWD" ./main
	assert_equal "$stdout" 'I 1048576 60000000000 0'
}

tap_main "$@"
