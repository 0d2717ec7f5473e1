#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# markctl attach, on the real module.
# Runs on: 6.12

# shellcheck source=selftests/markctl/common.sh
. "${0%/*}/common.sh"

resident=$build/selftests/markctl/programs/resident
user=(setpriv --reuid=nobody --regid=nogroup --groups=users)
as=()
ulimit -l unlimited -r 20
# Earlier tests in this guest have killed another user's markctl.
[[ ! ${GUEST_KERNEL-} ]] || rm -rf /dev/shm/markctl-*

# order WORD...: have the resident do each, and wait until it has.
order() {
	for word; do
		rm -f "$word"
		echo "$word" >orders
		wait_until test -e "$word"
	done
}

# Starts the resident, and sets $pid.
start() {
	rm -f orders
	mkfifo -m 666 orders
	"${as[@]}" "$resident" &
	pid=$!
	order wait
}

# attach [OPTION...]: returns once the check has begun. Sets $watcher.
attach() {
	"${as[@]}" markctl attach -o run "$@" "$pid" 2>report &
	watcher=$!
	wait_until has_begun
}

has_begun() {
	kill -0 "$watcher" || fail "$(<report)"
	[[ $("${as[@]}" markctl show "$pid" --format json 2>&1) == '{'* ]]
}

# ends STATUS: markctl ends by itself. Sets $report.
ends() {
	local status=0

	wait "$watcher" || status=$?
	report=$(<report)
	((status == $1)) || fail "status $status, not $1" "$report"
}

# leave STATUS
leave() {
	kill -INT "$watcher"
	ends "$1"
}

# line MARK: where the resident has that comment.
line() {
	echo "resident.c:$(grep -n "/\* $1 " "$here/programs/resident.c" | cut -d: -f1)"
}

nothing_is_left() {
	! compgen -G '/dev/shm/markctl-*' && module_is_unused
}

module_is_unused() {
	(($(</sys/module/markpool/refcnt) == 0))
}

test_sound_loop_is_clean_and_runs_on() {
	start
	run 0 markctl attach --for 500ms "$pid"
	assert_match "$stderr" '^markctl: CLEAN: no page fault or wait while attached on the checked threads
markctl: checked page faults and waits on 1 thread: [0-9]+ "servo" \(SCHED_FIFO 10\)'
	assert_match "$stderr" $'Not checked:\n  allocations, locks'
	order wait
	nothing_is_left
}

test_each_kind_has_its_line() {
	start
	attach --forbid fault,block,syscall --deadline 500ms --profile
	order touch populate nap ask burn spawn
	leave 3
	assert_match "$report" '^markctl: LATE: 1 missed deadline, 18 page faults'
	assert_match "$report" '1 process that resident \([0-9]+\) started'
	assert_match "$(markctl show run --event fault)" "$(line TOUCH).*$(line JOB)"
	assert_match "$(markctl show run --event block)" "$(line NAP)"
	assert_match "$(markctl show run --event syscall)" "$(line ASK)"
	assert_match "$(markctl show run --event cpu --format folded)" 'servo;burn'
	assert_equal "$(query run '[.attached, .verdict]')" '[true,"late"]'
}

test_findings_are_given_while_it_runs() {
	start
	attach --follow
	order touch
	wait_until grep -q "^markctl: finding: .*$(line TOUCH)" report
	assert_match "$(markctl show run)" "$(line TOUCH)"
	assert_match "$(markctl show "$pid")" "$(line TOUCH)"
	assert_match "$(markctl stat "$pid")" $'attached, .*\n  findings: 9 page faults'
	order touch
	leave 3
	assert_equal "$(grep -c "^markctl: finding: .*$(line TOUCH)" report)" 1

	attach --format json
	order touch
	leave 3
	assert_equal "$(jq -sc '[first.type, last.verdict]' report)" '["finding","late"]'
}

test_thread_that_hangs_is_no_pass() {
	start
	attach
	order hang
	leave 3
	assert_match "$report" "$(line HANG)"
	run 125 markctl attach --for 200ms "$pid"
	assert_match "$stderr" 'no checked thread of resident .* ran'
}

test_allow_file_spares() {
	start
	echo 'fault: touch' >allow
	attach --allow allow --forbid fault
	order touch
	leave 0
	assert_match "$report" 'hidden by --allow: 9 page faults'
}

test_short_thread_that_comes_later_is_checked() {
	start
	attach --thread '[^rs]is*'
	order visit touch
	leave 3
	assert_match "$report" 'on 1 thread: [0-9]+ "visitor"'
	assert_match "$report" "9 page faults.*$(line TOUCH)"
	refute_match "$report" '"servo"'
	run 125 markctl attach --thread mvoe --for 100ms "$pid"
	assert_match "$stderr" 'no checked thread matched --thread mvoe'
}

# As an ordinary user, who cannot open a file through /proc/PID/map_files.
test_library_that_comes_later_keeps_its_names() {
	as=("${user[@]}")
	cp "$build/selftests/markctl/plugin.so" .
	start
	attach
	order load wait
	markctl show "$pid" >/dev/null || true
	rm plugin.so
	order call
	leave 3
	assert_match "$(markctl show run --event fault --format folded)" 'servo;process;scribble'
	assert_match "$report" 'plugin.c:[0-9]+'

	# Now only the process's memory has the tables.
	attach
	order call
	leave 3
	assert_match "$(markctl show run --event fault)" "plugin.so.*$(line JOB)"
}

test_exit_and_shutdown_are_no_findings() {
	for how in exit signal; do
		start
		attach --thread resident --forbid fault
		case $how in
		exit) echo exit >orders ;;
		signal) kill "$pid" ;;
		esac
		ends 0
		assert_match "$report" 'in shutdown: [0-9]+ page faults'
		assert_match "$report" 'resident \([0-9]+\) ended after'
	done
	nothing_is_left
}

test_main_thread_may_have_ended() {
	start
	order retire
	run 0 markctl attach --for 300ms --profile "$pid"
	assert_match "$stderr" 'waits in [a-z_]*nanosleep at resident.c'
	kill -KILL "$pid"
}

test_killed_markctl_lets_go_and_the_next_removes_its_files() {
	start
	attach --profile
	kill -KILL "$watcher"
	wait_until module_is_unused
	order touch
	attach
	run 125 markctl attach "$pid"
	assert_match "$stderr" 'another markctl is checking it already'
	leave 0
	wait_until nothing_is_left
}

refused() {
	run 125 "${user[@]}" markctl attach --for 100ms "$pid"
	assert_match "$stderr" "^markctl: this user may not debug process $pid"
}

is_next() {
	[[ $(<"/proc/$pid/comm") == next ]]
}

test_another_users_process_is_refused() {
	start
	refused
}

test_undumpable_process_is_refused_and_left() {
	as=("${user[@]}")
	start
	attach
	order wait hide touch
	ends 125
	assert_match "$report" 'NOT CHECKED: resident .* stopped being dumpable'
	refute_match "$(markctl show run --format json)" '"touch"'
	refused

	# What root finds is not for the process's user.
	as=()
	attach
	run 125 "${user[@]}" markctl show "$pid"
	assert_match "$stderr" 'only root and whoever attached'
	leave 0
}

test_setuid_program_is_left_and_refused() {
	install -m 4755 /bin/sleep /run/scratch/next
	ln -s /run/scratch/next next
	as=("${user[@]}")
	start
	attach
	order wait
	echo exec >orders
	ends 125
	assert_match "$report" 'NOT CHECKED: resident .* ran ./next after .* attach again'
	wait_until is_next
	assert_match "$(<"/proc/$pid/status")" $'Uid:\t65534\t0'
	refused
}

test_bad_requests_name_their_cause() {
	local thread

	start
	for kinds in alloc fault,lock all; do
		run 125 markctl attach --forbid "$kinds" "$pid"
		assert_match "$stderr" 'cannot check allocations or locks'
	done
	run 125 markctl attach --seal main "$pid"
	assert_match "$stderr" 'for attach, give realtime'
	run 125 markctl attach --thread '[[:digit:]]*' "$pid"
	assert_match "$stderr" 'a class as a range'
	run 125 markctl attach
	assert_match "$stderr" 'the id of one process'
	run 125 markctl attach 4000000
	assert_match "$stderr" 'there is no process 4000000'
	run 125 markctl attach 2
	assert_match "$stderr" 'is a kernel thread'
	thread=$(grep -lx servo "/proc/$pid/task/"*/comm | cut -d/ -f5)
	run 125 markctl attach "$thread"
	assert_match "$stderr" "is a thread of process $pid"
	nothing_is_left
}

tap_main "$@"
