# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2034,SC2154
# bash completion for markctl. _init_completion sets cur, prev, words and cword.

_markctl_offer() {
	mapfile -t -O ${#COMPREPLY[@]} COMPREPLY < <(compgen -W "$*" -- "$cur")
}

# Completes the value of the option before the cursor. Fails if it takes none.
_markctl_value() {
	case ${words[1]}:$prev in
	attach:--seal) _markctl_offer realtime 0s 2s && return ;;
	attach:--forbid) _markctl_offer fault block syscall && return ;;
	esac
	case $prev in
	--seal) _markctl_offer main manual realtime 500ms 2s ;;
	--late) _markctl_offer report fail abort reuse ;;
	--forbid) _markctl_offer alloc fault block lock syscall all ;;
	--event) _markctl_offer cpu alloc fault block lock syscall held cycle ;;
	--format)
		_markctl_offer text json
		case ${words[1]} in
		stat) _markctl_offer prometheus ;;
		show) _markctl_offer folded pprof svg trace html junit sarif allow ;;
		esac
		;;
	--allow | --output | -o) _filedir ;;
	--source-root) _filedir -d ;;
	--deadline | --for | --heap | --hz | --match | --no-pin | --shutdown | --thread | --top | --within) ;;
	*) return 1 ;;
	esac
	# Newer versions of _filedir fail if no file matches.
	return 0
}

_markctl() {
	local cur prev words cword split at

	_init_completion -s || return
	if ((cword == 1)); then
		_markctl_offer run exec attach show stat seal check --help --version
		return
	fi
	for ((at = 2; at < COMP_CWORD; at++)); do
		if [[ ${words[1]} == @(run|exec) && ${COMP_WORDS[at]} == -- ]]; then
			_command_offset $((at + 1))
			return
		fi
	done
	_markctl_value && return
	case ${words[1]}:$cur in
	*:-*)
		_markctl_offer "$("$1" "${words[1]}" --help 2>/dev/null |
			grep -oE -- '--[a-z][a-z-]*' | sort -u)"
		;;
	run:* | exec:*) _markctl_offer -- ;;
	show:*) _filedir ;;
	attach:* | stat:* | seal:*) _pids ;;
	esac
}

complete -F _markctl markctl
