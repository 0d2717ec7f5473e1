#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The commands in the README and the manual work as typed, a page at a time.
# Runs on: host 6.12
# shellcheck source=selftests/tap.sh
. "${0%/*}/../tap.sh"

commands_of() {
	awk -f "$top/selftests/manual/commands.awk" "$1"
}

# Pages write under build/ too, so that is a directory of links as well.
check_page() {
	mkdir build
	ln -s "$build"/* build
	find "$top" -mindepth 1 -maxdepth 1 ! -name build -exec ln -st . {} +
	bash -c "$(commands_of "$1")"
}

test_a_failing_command_fails_its_page() {
	printf '%s\n' '.. code-block:: console' '' '   $ false' '   $ true' >bad.rst
	run 1 bash -c "$(commands_of bad.rst)"
	printf '%s\n' '```console' '$ (exit 3)' '$ echo $?' 4 '```' >bad.md
	run 1 bash -c "$(commands_of bad.md)"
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
