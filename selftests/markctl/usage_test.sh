#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The man page and the completion have all that markctl takes.
# Runs on: host

# shellcheck source=selftests/tap.sh
. "${0%/*}/../tap.sh"

page=$top/Documentation/man/markctl.1.rst
mapfile -t commands < <(markctl --help | sed -n 's/^  \([a-z]\+\)  .*/\1/p')

# completions WORD...: what Tab offers after "markctl WORD...".
completions() (
	set +eE
	trap - ERR
	# shellcheck source=/dev/null
	. /usr/share/bash-completion/bash_completion
	# shellcheck source=/dev/null
	. "$top/tools/packaging/markctl.bash"
	COMP_WORDS=(markctl "$@") COMP_CWORD=$# COMP_LINE="markctl $*"
	COMP_POINT=${#COMP_LINE}
	_markctl markctl
	echo "${COMPREPLY[*]}"
)

# options COMMAND: a line for each, with "=" at its end if it takes a value.
options() {
	markctl "$1" --help | sed -n 's/^  \(-., \)\?\(--[a-z-]*=\?\).*/\2/p'
}

test_each_command() {
	local command

	assert_match "${commands[*]}" 'run exec.* check'
	assert_equal "$(completions '')" "${commands[*]} --help --version"
	for command in "${commands[@]}"; do
		grep -F "| **markctl $command**" "$page"
	done
}

test_each_option() {
	local command option offered

	assert_match "$(options exec)" '--follow.*--output='
	for command in "${commands[@]}"; do
		offered=" $(completions "$command" --) "
		for option in $(options "$command"); do
			grep -qF -- "\`\`${option%=}\`\`" "$page" || fail "the page lacks $option"
			assert_match "$offered" " ${option%=} "
			[[ $option != *= ]] ||
				refute_match "$(completions "$command" "${option%=}" -)" --
		done
	done
}

test_each_choice() {
	local choice words word

	for choice in {run,exec,show,stat}' --format' 'show --event' 'run --late' 'run --forbid'; do
		# shellcheck disable=SC2086
		run 125 markctl $choice nonesuch true
		words=$(tr -d , <<<"${stderr#*is none of: }")
		# shellcheck disable=SC2086
		assert_equal "$(completions $choice '' | xargs -n1 | sort)" "$(xargs -n1 <<<"$words" | sort)"
		for word in $words; do
			grep -qF "**$word**" "$page" || fail "the page lacks $choice $word"
		done
	done
}

tap_main "$@"
