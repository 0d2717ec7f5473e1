#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The commands in the README and the manual work as typed, and print what is shown.
# Runs on: host 6.12
# shellcheck source=selftests/tap.sh
. "${0%/*}/../tap.sh"

commands_of() {
	awk -f "$top/selftests/manual/commands.awk" "$1"
}

# Makes one line of a text, and an N of each quantity. Line numbers stay.
without_figures() {
	sed -E 's/(\.[a-z]+:)([0-9]+)/\1L\2/g
		s/\b(0x[0-9a-f]+|[0-9][0-9,.]*( ?([nmu]?s|[KMG]iB|[BKMG]|bytes)\b)?)/N/g' |
		tr -s '[:space:]' ' ' | sed 's/^ //; s/ $//'
}

# compare PLACE STATUS EXPECTED: the input is what the page shows. There "..." stands
# for any text, and so does no output at all.
compare() {
	local pattern

	pattern=$(without_figures | sed -E 's/[][*?\\(|]/\\&/g; s/ ?\.\.\. ?/*/g')
	# shellcheck disable=SC2053
	if (($2 != $3)); then
		echo "$1: status $2"
	elif [[ $(without_figures <"${printed:?}") != ${pattern:-*} ]]; then
		echo "$1: other output"
	else
		return 0
	fi
	cat "$printed"
	return 1
}

run_page() {
	export -f compare without_figures
	printed=$PWD/printed bash -c "$(commands_of "$1")"
}

# Pages write under build/ too, so that is a directory of links as well.
check_page() {
	mkdir build
	ln -s "$build"/* build
	find "$top" -mindepth 1 -maxdepth 1 ! -name build -exec ln -st . {} +
	run_page "$1"
}

test_other_output_fails_its_page() {
	local shown

	for shown in 'a.c:7 took 3 s in [f]' 'a.c:7 ... [f]' $'a.c:7\n...'; do
		printf '%s\n' '```console' '$ echo "a.c:7 took 1,200.5 ms in [f]"' "$shown" '```' >page.md
		run 0 run_page page.md
	done
	for shown in 'a.c:8 took 3 s in [f]' 'a.c:7 took 3 s' '... [g]'; do
		printf '%s\n' '```console' '$ echo "a.c:7 took 1,200.5 ms in [f]"' "$shown" '```' >page.md
		run 1 run_page page.md
	done
}

test_a_failing_command_fails_its_page() {
	printf '%s\n' '.. code-block:: console' '' '   $ false' '   $ true' >bad.rst
	run 1 run_page bad.rst
	printf '%s\n' '```console' '$ (exit 3)' '$ echo $?' 4 '```' >bad.md
	run 1 run_page bad.md
	assert_equal "$stdout" "bad.md:2: status 3"
}

while read -r page; do
	case $(commands_of "$page") in
	"") continue ;;
	*"# needs the guest"*) [[ ${GUEST_KERNEL-} ]] || continue ;;
	*) [[ ! ${GUEST_KERNEL-} ]] || continue ;;
	esac
	name=${page##*/}
	eval "test_${name//[.-]/_}() { check_page ${page@Q}; }"
done < <(grep -rl console "$top"/README.md "$top/Documentation" --include='*.md' \
	--include='*.rst')
tap_main "$@"
