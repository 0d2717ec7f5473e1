#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Neither the runner nor tap.sh takes a test that did not pass for one that did.
# Runs on: host
# shellcheck source=selftests/tap.sh
. "${0%/*}/../tap.sh"

# judge TOTALS SCRIPT: the runner's last line for a tree with that one test
judge() {
	mkdir -p tools selftests/one
	cp -r "$top"/tools/{run-tests,testing} tools
	cp "$top/selftests/tap.sh" selftests
	echo 'all:' >Makefile
	printf '#!/bin/bash\n# Runs on: %s\n%s\n' "${place-host}" "$2" >selftests/one/a_test.sh
	chmod +x selftests/one/a_test.sh
	run "$([[ $1 == *" 0 failed" ]]; echo $?)" tools/run-tests
	assert_equal "${stdout##*$'\n'}" "$1"
}

test_cases_are_counted() {
	judge '2 passed, 0 failed' 'printf "1..2\nok 1\nok 2\n"'
	judge '1 passed, 1 failed' 'printf "1..2\nok 1\n# why\nnot ok 2\n"'
	assert_match "$stdout" '# why'
}

test_a_skip_is_a_failure() {
	judge '0 passed, 1 failed' 'printf "1..1\nok 1 # SKIP no device\n"'
}

test_an_empty_or_unfinished_plan_is_a_failure() {
	judge '0 passed, 1 failed' 'echo 1..0'
	judge '1 passed, 1 failed' 'printf "1..2\nok 1\n"'
}

test_a_crash_is_a_failure() {
	judge '1 passed, 1 failed' 'printf "1..1\nok 1\n"; kill -KILL $$'
}

test_a_test_with_no_place_is_a_failure() {
	place=nowhere judge '0 passed, 1 failed' 'printf "1..1\nok 1\n"'
}

test_a_shell_test_stops_at_its_first_failing_command() {
	judge '1 passed, 2 failed' '. selftests/tap.sh
		test_a() { false; true; }
		test_b() { false | cat; }
		test_c() { true; }
		tap_main'
}

tap_main "$@"
