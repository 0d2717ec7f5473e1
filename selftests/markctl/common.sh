# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# What the tests of markctl's reports share.

# shellcheck source=selftests/tap.sh
. "${BASH_SOURCE[0]%/*}/../tap.sh"

here=$top/selftests/markctl

# craft_run [JQ_FILTER]: write the file "run": the controller's, so changed.
craft_run() {
	jq "${1:-.}" "$here/fixtures/controller.json" | "$here/craft.py" run >./run
}

# craft_loops [JQ_FILTER]: the same, with the servo's loop.
craft_loops() {
	craft_run "$(<"$here/fixtures/servo.jq") | ${1:-.}"
}

# craft_profile <SPEC: write the file "profile".
craft_profile() {
	"$here/craft.py" profile >./profile
}

# query FILE JQ_FILTER [OPTION...]: part of the file's JSON, on one line.
query() {
	markctl show "$1" --format json "${@:3}" | jq -cr "$2"
}

# Every text in "run" becomes $hostile, or starts with it.
hostile=$'a"b\'<i>&amp;]]>;%s\n\e[31m\xc2\x9b\xe2\x80\xae\xe2\x80\xa8\xc3\xa9z'
# shellcheck disable=SC2034 # the tests use it
harmless=$'a"b\'<i>&amp;]]>;%s\\x0a\\x1b[31m\\xc2\\x9b\\xe2\\x80\\xae\\xe2\\x80\\xa8\xc3\xa9z'

# craft_hostile_run [JQ_FILTER]: the filter is applied first.
craft_hostile_run() {
	# jq cannot hold bad UTF-8, so sed adds that.
	jq --arg it "$hostile" "${1:-.}"' |
		(.loops // empty | .. | (.name?, .policy?, .what?, .call?) | strings) = $it |
		.command = $it | .unchecked = [$it] |
		.frames[] |= (.function = $it + "BAD" | .file = $it | .object += $it) |
		.processes[0] |= (.name = $it | .threads[].name = $it |
			(.events[] | select(.mapping)).mapping = $it)' \
		"$here/fixtures/controller.json" | sed 's/BAD/\\udcff\\udcc3/' |
		"$here/craft.py" run >./run
}

craft_hostile_loops() {
	craft_hostile_run "$(<"$here/fixtures/servo.jq")"
}
