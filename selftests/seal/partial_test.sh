#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# MARK_SEAL_REALTIME and mark_shutdown_begin(), alone and under markctl. Only the
# guest is sure to grant a real-time policy.
# Runs on: host 6.12

# shellcheck source=selftests/seal/common.sh
. "${BASH_SOURCE[0]%/*}/common.sh"

# The action and the thread's name of each late allocation.
late_threads() {
	# shellcheck disable=SC2016
	query '[.processes[] | .threads as $all | .sites[] |
		select(.event == "alloc" and .phase == "checked") |
		.action as $action | .threads[] as $tid | $all[] |
		select(.tid == $tid) | "\($action) \(.name)"] | unique | join(", ")'
}

test_a_scope_is_refused_on_any_thread_until_it_ends() {
	run 0 partial scope-served seal served scope-refused served \
		scope-raises served allowed plain:scope-refused plain:served
}

test_the_seal_can_be_widened_but_never_narrowed() {
	run 0 partial seal served seal-all refused seal refused
	check 3 -- partial seal served seal-all plain:refused
	assert_equal "$(late_threads)" 'refused plain:'
}

test_what_a_loader_allocates_does_not_fault_in_the_loop() {
	run 0 partial seal plain:load rt:use plain:too-much plain:load rt:use
}

test_reuse_stops_growth_for_real_time_work_alone() {
	MARK_LATE=reuse run 0 partial seal scope-served scope-no-load plain:load \
		rt:use
}

test_a_free_does_not_wait_for_a_slim_heap() {
	export MARK_HEAP=1M
	run 0 timeout 20 partial seal free-locked small rt:free fork served
	run 134 partial seal small rt:free rt:free served
	assert_match "$stderr" 'double free|damaged'
}

test_an_ordinary_thread_is_served_while_the_seal_lifts() {
	run 0 partial seal shutdown-raced
}

test_shutdown_lifts_the_seal_for_good() {
	run 0 partial seal-all refused shutdown served seal-all served
	MARK_LATE=abort run 0 partial seal shutdown scope-served rt:fault
	check 0 --forbid all -- partial seal nap shutdown rt:served rt:fault
	check 3 -- partial seal-all refused shutdown served
	assert_equal "$(late_threads)" 'refused partial'
}

test_markctl_checks_the_thread_that_asked_for_priority_and_no_other() {
	run 0 unprivileged markctl run --forbid all -- \
		partial seal served plain:served plain:fault nap
	run 3 unprivileged markctl run -o run -- \
		partial seal served plain:served plain:fork rt:served
	assert_equal "$(late_threads)" 'alloc rt:, free rt:'
}

test_the_seal_ends_the_grace() {
	check 3 --seal realtime:1000s -- partial rt:malloc seal rt:malloc nap
	assert_equal "$(sites alloc checked .count)" 1
}

test_a_seal_that_holds_no_thread_is_no_pass() {
	NO_TASKS=1 check 125 -- partial seal served
	assert_match "$stderr" 'only its real-time threads and scopes, and had none'
	NO_TASKS=1 check 0 -- partial seal served allowed
}

test_the_application_passes_the_strictest_check() {
	for program in application application_cxx; do
		check 0 --forbid all -- "$program"
		assert_match "$stderr" 'CLEAN.*on 1 thread: [0-9]+ "control"'
	done
}

if [[ ${GUEST_KERNEL-} ]]; then
	test_a_real_time_thread_is_refused_however_it_got_its_policy() {
		local steps=(rt:served seal rt:refused rt:allowed plain:served
			plain:rise plain:refused served shutdown rt:served)

		run 0 partial "${steps[@]}"
		MARK_BACKEND=user run 0 partial "${steps[@]}"
		check 3 -- partial "${steps[@]}"
		assert_equal "$(late_threads)" 'refused plain:, refused rt:'
	}

	test_a_fork_does_not_make_later_growth_fault() {
		run 0 partial seal plain:load plain:fork rt:use plain:load fork rt:use
		check 0 -- partial seal plain:load plain:fork rt:touch
	}

	test_abort_is_for_the_real_time_threads_alone() {
		export MARK_LATE=abort
		run 0 partial seal fault plain:fault served plain:load rt:use
		run 0 partial seal rt:drop rt:fault rt:served
		run 134 partial seal rt:fault
		assert_match "$stderr" 'page fault at'
		run 134 partial seal rt:malloc
		run 134 partial seal plain:rise plain:fault
		assert_match "$stderr" 'page fault'
		run 0 partial seal plain:rise plain:drop plain:fault
		run 0 partial seal plain:rise shutdown plain:fault
	}
fi

tap_main "$@"
