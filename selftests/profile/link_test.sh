#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# libmark-profile, linked or preloaded, and the file that it writes.
# Runs on: 6.12

# shellcheck source=selftests/profile/common.sh
. "${0%/*}/common.sh"

test_linking_covers_constructors_to_destructors() {
	run 0 plain
	assert_equal "$stderr" ""
	fold_stacks mark.prof
	assert_sampled ";first_constructor[; ]"
	assert_sampled "^_start;.*;main[; ]"
	assert_sampled ";exit;.*;last_destructor[; ]"
}

test_preload_profiles_a_distribution_binary_whole() {
	MARK_PROFILE=out LD_PRELOAD=$build/libmark-profile.so run 0 sqlite3 :memory: \
		"with recursive c(x) as (select 1 union all select x + 1 from c
		 where x < 30000) select sum(length(hex(x))) from c"
	assert_equal "$stdout" 277788
	fold_stacks out
	assert_sampled ";__libc_start_main;.*;sqlite3_step;sqlite3VdbeExec[; ]"
	refute_sampled "cut short.*sqlite3VdbeExec"
}

test_plugin_is_known_before_its_constructor_runs() {
	SLOW_CONSTRUCTOR=1 host "$plugins" 1
	fold_stacks mark.prof
	assert_sampled ";main;.*dlopen.*;plugin_constructor[; ]"
}

test_forked_child_writes_a_file_of_its_own() {
	MARK_PROFILE=out run 0 plain fork
	fold_stacks "out.$stdout"
	assert_sampled ";main;in_child[; ]"
	refute_sampled first_constructor
	fold_stacks out
	refute_sampled in_child
}

test_forked_child_leaves_nothing_beside_a_device() {
	ln -s /dev/null out
	MARK_PROFILE=out run 0 plain fork
	assert_equal "$(echo out*)" out
}

test_programs_that_it_runs_do_not_take_its_file() {
	MARK_PROFILE=out LD_PRELOAD=$build/libmark-profile.so bash -c 'plain; exit'
	fold_stacks out
	refute_sampled first_constructor
	fold_stacks out.*
	assert_sampled first_constructor
}

test_start_stop_and_save_by_hand() {
	MARK_PROFILE='' MARK_PROFILE_HZ=0 run 0 by_hand saved
	assert_equal "$stdout" "stop: sampling is not on
start: cannot sample at 20000 Hz: the most is 10000
start: done
start: sampling is already on
stop: done
save: done"
	assert_equal "$(ls)" saved
	fold_stacks saved
	assert_sampled ";wanted[; ]"
	refute_sampled unwanted
}

test_full_disk_keeps_the_old_file_and_the_status() {
	mkdir small
	mount -t tmpfs -o size=4k none small
	echo old >small/out
	MARK_PROFILE=small/out run 0 plain
	assert_match "$stderr" "cannot write .*/small/out: No space left on device"
	assert_equal "$(ls small) $(<small/out)" "out old"
	umount small
	[[ $stderr =~ markctl\ show\ ([0-9]+) ]]
	fold_stacks "${BASH_REMATCH[1]}"
	assert_sampled ";main[; ]"
}

test_small_tree_states_what_it_dropped() {
	MARK_PROFILE_SIZE=1K churn "$plugins/alpha.so" 50
	assert_match "$(markctl show mark.prof)" ", [1-9][0-9,]* dropped"
}

test_markctl_run_profiles_a_linked_program_once() {
	run 0 markctl run --profile -o saved -- plain
	refute_match "$stderr" "no profile"
	fold_stacks saved
	assert_sampled ";first_constructor[; ]"
}

tap_main "$@"
