#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Late allocations: what is recorded, and what each policy does.
# Runs on: host

# shellcheck source=selftests/seal/common.sh
. "${BASH_SOURCE[0]%/*}/common.sh"

test_start_up_is_not_blamed() {
	check 0 script malloc=10 free malloc=20 seal
	assert_match "$stderr" '^markctl: CLEAN'
}

test_allocations_and_frees_are_named() {
	check 3 script seal malloc=10 free calloc=20 malloc=30
	assert_match "$stderr" '^markctl: LATE: 3 allocations and 1 free'
	assert_equal "$(sites alloc checked)" \
		'alloc step_calloc 1 20, alloc step_malloc 2 40, free step_free 1 0'
}

test_a_free_alone_fails_the_run_but_not_of_null() {
	check 3 script malloc=10 seal free
	check 0 script seal free
}

test_every_entry_point_is_seen() {
	check 3 script seal every_way
	assert_match "$stderr" 'LATE: 7 allocations and 1 free'
}

test_hidden_string_copies_are_found_by_line() {
	local first second

	first=$(line_of subjects/plugin.cpp 'first copy')
	second=$(line_of subjects/plugin.cpp 'second copy')
	check 3 host plugin "$subjects/plugin.so" twenty-five-characters-25
	assert_equal "$(sites alloc checked 'select(.action == "alloc") |
		"\(.place.file | sub(".*/"; "")):\(.place.line) \(.count) \(.bytes)"')" \
		"plugin.cpp:$first 200 5200, plugin.cpp:$second 200 5200"
	assert_match "$stderr" 'thread [0-9]+ "host" \(SCHED_OTHER\)'
	assert_match "$(sites alloc checked '.stack[] | select(.inlined).function')" \
		'std::__cxx11::basic_string<char'
	check 0 host plugin "$subjects/plugin.so" ten-chars.
}

test_plugins_with_tls_load_while_threads_allocate() {
	local steps=() number

	for number in {1..8}; do
		steps+=(thread churn=5000 post=0 end)
	done
	for number in {1..64}; do
		cp "$subjects/plugin.so" "$number.so"
		steps+=("dlopen=./$number.so")
	done
	check 3 --seal main script "${steps[@]}" wait=0{,,,,,,,}
	assert_equal "$(sites alloc checked 'select(.place.function == "step_churn") |
		"\(.action) \(.count)"')" 'alloc 40000, free 40000'
	assert_match "$(sites alloc checked '.stack[].object')" /64.so
}

test_recording_neither_blocks_nor_forks() {
	check 3 host hostile
	assert_equal "$(sites alloc checked 'select(.bytes >= 1000).bytes')" \
		'1000, 1001, 1002'
}

test_reported_and_dropped_add_up() {
	check 3 script seal stacks=14
	assert_equal "$(query '.processes[0] | [.dropped.alloc > 0, .dropped.alloc +
		([.sites[] | select(.event == "alloc").count] | add)]')" '[true,16384]'
}

test_stacks_that_come_again_are_still_told_apart() {
	check 3 script seal stacks=6 malloc=1 stacks=6 stacks=6 calloc=1 stacks=6
	assert_equal "$(query '[.processes[0].sites[] | select(.event == "alloc").count] |
		group_by(.) | map([.[0], length])')" '[[1,2],[4,64]]'
}

test_code_that_takes_an_unloaded_librarys_place_has_its_own_name() {
	cp "$subjects/plugin.so" one.so
	objcopy --remove-section .note.gnu.build-id one.so two.so
	check 3 script dlopen=libstdc++.so.6 seal load_and_unload=./{one,two}.so
	assert_equal "$(sites alloc checked 'select(.bytes == 41) |
		"\(.place.object | sub(".*/"; "")) \(.count)"')" \
		'one.so 1, two.so 1'
}

test_excused_events_that_overflow_fail_nothing() {
	start script seal catch=signal stacks=13
	wait_until said ready
	kill -TERM "$job"
	finish 0
	assert_match "$stderr" 'more events, allowed or outside the check'
}

test_threads_that_race_lose_no_count() {
	check 3 script thread wait=0 churn=20000 end seal post=0 churn=20000 join
	assert_match "$stderr" 'LATE: 40,000 allocations and 40,000 frees'
}

test_the_record_survives_sigkill() {
	check 137 script seal malloc=10 kill=9
	assert_equal "$(sites alloc checked)" 'alloc step_malloc 1 10'
}

test_the_record_survives_closed_descriptors() {
	check 3 script close_all seal close_all malloc=10
}

test_a_pinned_program_can_still_discard_pages() {
	check_paused 0 --pin script map=4 touch pause discard
	check 0 --pin script map=4 touch seal discard
}

test_fail_refuses_and_records() {
	check 3 --late fail script seal refused=10
	assert_equal "$(sites alloc checked)" 'refused step_refused 1 10'
}

test_abort_ends_at_the_first() {
	check 134 --late abort script seal say=before malloc=10 say=after
	assert_equal "$stdout" before
	assert_equal "$(sites alloc checked)" 'alloc step_malloc 1 10'
	check 134 --late abort script malloc=10 seal free
}

test_reuse_allows_all_but_growth() {
	check 0 --late reuse script malloc=100000 free seal malloc=100000 free
	check 3 --late reuse script seal refused=0x4000000
	assert_equal "$(sites alloc checked)" 'refused step_refused 1 67108864'
	check 0 --pin script malloc=100 free seal=4 malloc=100
	assert_match "$stderr" 'CLEAN: no heap growth'
}

test_the_environment_gives_the_policy_unless_the_option_does() {
	MARK_LATE=fail check 3 script seal refused=10
	MARK_LATE=fail check 3 --late report script seal malloc=10
}

test_exit_handlers_may_allocate() {
	local ending

	for ending in say=bye exit=0 errx; do
		check 0 --late abort script atexit seal "$ending"
		assert_match "$(sites alloc shutdown)" 'allocate_at_exit 1 77'
	done
	check 0 --late fail script seal atexit
	check 0 --late fail script seal atexit exit=0
}

test_a_threads_teardown_is_not_blamed() {
	check 0 host thread
	check 0 --late abort static-libstdc++ thread
	check 3 host thread-that-frees
	check 0 script thread post=0 wait=1 exit_thread end wait=0 seal post=1 join
}

# With no room to cache a stack, a join frees the thread's TLS.
test_nor_is_that_of_a_c11_thread_or_any_kind_of_join() {
	export GLIBC_TUNABLES=glibc.pthread.stack_cache_size=0
	check 0 script c11_start seal c11_join
	check 0 script c11_start=exit seal c11_join
	check 0 script c11_start seal try_join
}

test_a_signal_handler_is_checked_during_a_join() {
	check 3 script c11_start seal interrupted_join
	assert_equal "$(sites alloc checked)" 'alloc allocate_in_handler 1 1'
}

test_a_childs_events_are_not_its_parents() {
	check 0 --late fail script fork malloc=10 end seal
	assert_match "$stderr" 'script \([0-9]+\), which never sealed'
	check 3 script seal fork calloc=10 end
	assert_equal "$(query '[.processes[] |
		[.sites[] | select(.event == "alloc")] | length]')" '[0,1]'
}

test_a_scope_needs_no_seal() {
	check 3 script malloc=1 scope=1 calloc=10 scope=0 malloc=1
	assert_equal "$(sites alloc checked)" 'alloc step_calloc 1 10'
	assert_match "$stderr" 'only allocations in its MARK_NO_ALLOC_SCOPE'
	check 125 --seal 1000s script scope=1 scope=0
}

test_a_program_that_links_libmark_has_one_pool() {
	check 3 --late fail sealing-shared
	assert_equal "$stdout" "$(<"$top/Documentation/examples/sealing.out")"
	assert_match "$stderr" 'LATE: 2 allocations'
}

test_a_full_pool_names_the_request_and_the_holder() {
	local steps=(churn=5000 leak=900 calloc=10 refused=300000)

	check 0 --heap 1100K --holders script "${steps[@]}"
	assert_equal "$(query '.processes[0] | [.full_request_bytes,
		.full_largest_bytes <= .full_free_bytes, .full_free_bytes > 0,
		.full_largest_bytes < 300000]')" '[300000,true,true,true]'
	assert_match "$stderr" '293 KiB, by calls.c:[0-9]+ in step_refused'
	assert_equal "$(sites held checked)" \
		'held step_calloc 1 10, held step_leak 900 900000'
}

test_the_suggested_heap_works() {
	local steps=(churn=5000 leak=900 malloc=300000 free leak=200 malloc=700000)

	check 0 script "${steps[@]}"
	assert_match "$stderr" 'only watched; a run with --pin measures a size'
	check 0 --pin script "${steps[@]}"
	[[ $stderr =~ fits\ in\ --heap\ ([0-9.]+[KM]) ]]
	check 0 --heap "${BASH_REMATCH[1]}" script "${steps[@]}"
	check 99 --heap 1M script "${steps[@]}"
}

test_the_heap_to_try_has_room_for_the_refused_request() {
	check 99 --heap 256K script leak=100 malloc=3000000
	[[ $stderr =~ try\ --heap\ ([0-9.]+[KM]) ]]
	check 0 --heap "${BASH_REMATCH[1]}" script leak=100 malloc=3000000
}

tap_main "$@"
