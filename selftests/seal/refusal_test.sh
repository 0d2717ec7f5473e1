#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# A program whose malloc cannot be replaced is never reported clean.
# Runs on: host

# shellcheck source=selftests/seal/common.sh
. "${BASH_SOURCE[0]%/*}/common.sh"

ways=(execv execve execvp execl execle execlp fexecve execveat posix_spawn
	posix_spawnp system syscall)
# glibc has these from version 2.39.
if grep -q pidfd_spawn "$subjects/programs/script"; then
	ways+=(pidfd_spawn pidfd_spawnp)
fi

test_a_static_program_is_refused_unrun() {
	check 125 static
	assert_equal "$stdout" ''
	assert_match "$stderr" 'NOT CHECKED: .*/static is statically linked'
}

test_so_is_a_script_that_one_runs() {
	echo "#! $subjects/static" >scripted
	chmod +x scripted
	check 125 ./scripted
	assert_match "$stderr" 'is run by .*/static, which is statically linked'
}

test_a_static_descendant_is_found_however_it_starts() {
	local way

	for way in "${ways[@]}"; do
		PROGRAM=$subjects/static check 125 script "run=$way" seal
		assert_match "$stderr" '/static is statically linked'
	done
}

test_an_ordinary_descendant_is_checked_however_it_starts() {
	local way

	for way in "${ways[@]}"; do
		PROGRAM=$subjects/not-pie check 0 script "run=$way" seal
		assert_equal "$(query '.processes[-1].name')" not-pie
	done
}

test_a_descendant_that_nothing_announced_is_found() {
	check 125 script seal fork sleep_inline=2 end
	assert_match "$stderr" 'NOT CHECKED: .*/sleep never reported to markctl'
}

test_it_is_found_though_its_name_starts_as_its_parents_does() {
	cp "$subjects/programs/script" sl
	LD_LIBRARY_PATH=$build check 125 ./sl seal fork sleep_inline=2 end
	assert_match "$stderr" 'NOT CHECKED: .*/sleep never reported to markctl'
}

test_it_is_found_though_the_kernel_lists_no_children() {
	LD_PRELOAD=$subjects/childless.so check 125 script seal fork sleep_inline=2 end
	assert_match "$stderr" 'NOT CHECKED: .*/sleep never reported to markctl'
}

test_it_is_found_though_it_starts_just_as_markctl_meets_the_child() {
	LD_PRELOAD=$subjects/tardy.so check 125 script seal fork sleep=500 sleep_inline=3 end
	assert_match "$stderr" 'NOT CHECKED: .*/sleep never reported to markctl'
}

test_a_failed_exec_is_no_refusal() {
	check 0 sh -c './missing; env /; script seal'
}

test_a_cleared_environment_is_found() {
	check 125 env -i "$subjects/not-pie"
	assert_match "$stderr" "not-pie was started without markctl's environment"
	PROGRAM=true check 125 script unsetenv=LD_PRELOAD run=system seal
}

test_a_program_with_its_own_malloc_is_refused() {
	check 125 --seal main jemalloc
	assert_equal "$stdout" ''
	assert_match "$stderr" 'NOT CHECKED: .*has its own malloc.*shared library'
	check 125 --seal main --allow <(echo sh) sh -c 'jemalloc; script'
}

test_a_second_libc_is_another_allocator() {
	check 125 script dlmopen=libm.so.6 seal
	assert_match "$stderr" 'allocate through a second libc'
}

test_operator_new_is_judged_by_where_its_blocks_come_from() {
	check 125 --seal main own-new
	assert_match "$stderr" 'has its own operator new'
	check 3 --seal main counting-new
}

test_a_static_copy_of_libmark_is_refused() {
	strip -o stripped "$build/Documentation/examples/sealing"
	check 125 ./stripped
	assert_match "$stderr" 'static copy of libmark'
}

test_a_program_on_another_releases_libmark_is_refused() {
	LC_ALL=C sed 's/libmark\.so\.1/libmark.so.0/' "$build/libmark.so" >libmark.so.0
	cc -I"$top/lib/include" "$top/Documentation/examples/sealing.c" ./libmark.so.0 \
		-Wl,-rpath,"$PWD" -o old
	run 125 markctl run -- ./old
	assert_match "$stderr" 'links libmark.so.0, of another release; rebuild it'
}

test_bad_options_name_the_cause() {
	local options words

	while IFS='|' read -r options words; do
		read -ra options <<<"$options"
		run 125 markctl run "${options[@]}" script say=ran
		assert_equal "$stdout" ''
		assert_match "$stderr" "$words"
	done <<-'EOF'
		--heap 12X|--heap: .*12X
		--heap 0|--heap: a pool needs a size
		--heap 100000G|no default pool.*NOT CHECKED
		--heap 1K|no room.*NOT CHECKED
		--seal soon|--seal: 'soon' is not main
		--seal 2|--seal: .*unit
		--seal main:2s|--seal: 'main:2s'
		--seal realtime:x|--seal: .x. is no time
		--late never|--late: .*never
		--late reuse --thread a|give --heap
		--forbid alloc,sleep|--forbid: .*sleep
		--forbid=|--forbid
		--for 0s|--for: the command needs
		--for 3|--for: .*unit
		--shutdown soon|--shutdown: .*soon
		--hz 0|--hz: '0'
		--hz fast|--hz: 'fast'
		--thread sixteen-bytes-16|keeps 15 bytes
		--match=|--match
		--allow missing|missing
		-o missing/run|missing
		--colour|Unknown option
	EOF
	run 125 markctl run
	assert_match "$stderr" 'no command'
}

test_without_the_module_the_summary_says_what_is_off() {
	export MARK_BACKEND=user
	check 0 script map=4 seal fork end touch
	assert_match "$stderr" 'only counted: [0-9]+ page faults'
	assert_match "$stderr" 'without the module, memory .* not pinned'
	refute_match "$stderr" 'CLEAN.*or page fault'
	check 0 --heap 1M script say=ran
	assert_match "$stderr" 'without the module the heap .* not pinned'
	run 125 markctl run --profile script say=ran
	assert_match "$stderr" 'a profile needs the module'
}

tap_main "$@"
