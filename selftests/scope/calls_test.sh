#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Which calls are findings in a scope, and how <mark/rt.h> builds.
# Runs on: host

# shellcheck source=selftests/scope/common.sh
. "${BASH_SOURCE[0]%/*}/common.sh"

# What RealtimeSanitizer 23 intercepts, as far as glibc has it.
sanitizers='accept accept4 aligned_alloc bind calloc chdir chmod close connect creat
creat64 dup dup2 epoll_create epoll_create1 epoll_ctl epoll_pwait epoll_wait eventfd
execve fchdir fchmod fclose fcntl fcntl64 fdopen fflush fgetpos fgetpos64 fmemopen
fopen fopen64 fopencookie fork fputs fread free free_aligned_sized free_sized freopen
freopen64 fseek fseeko fseeko64 fsetpos fsetpos64 ftell ftello ftello64 ftruncate
ftruncate64 fwrite getaddrinfo getnameinfo getpeername getsockname getsockopt
inotify_add_watch inotify_init inotify_init1 inotify_rm_watch ioctl listen lseek
lseek64 madvise malloc memalign memfd_create mincore mkdir mkfifo mmap mmap64 mprotect
mremap msync munmap nanosleep open open64 open_memstream openat openat64 pipe pipe2
poll posix_madvise posix_memalign ppoll pread pread64 preadv preadv64 process_vm_readv
process_vm_writev pselect pthread_cond_broadcast pthread_cond_destroy pthread_cond_init
pthread_cond_signal pthread_cond_timedwait pthread_cond_wait pthread_create
pthread_join pthread_mutex_lock pthread_mutex_unlock pthread_rwlock_rdlock
pthread_rwlock_unlock pthread_rwlock_wrlock pthread_spin_lock puts pvalloc pwrite
pwrite64 pwritev pwritev64 read readlink readlinkat readv realloc recv recvfrom
recvmmsg recvmsg rewind rmdir sched_getaffinity sched_setaffinity sched_yield select
send sendmmsg sendmsg sendto setbuf setbuffer setlinebuf setsockopt setvbuf shm_open
shm_unlink shutdown sleep socket socketpair symlink symlinkat syscall timerfd_create
timerfd_gettime timerfd_settime truncate truncate64 umask unlink unlinkat usleep valloc
write writev'

exports() {
	nm -D --defined-only "$1" | awk '{ sub(/@.*/, "", $3); print $3 }' | sort -u
}

# each_call_is_of_its_kind PROGRAM
each_call_is_of_its_kind() {
	local expected

	check 3 "$1"
	assert_equal "$(awk '($2 == "none") != ($3 == 0) || $3 < 0' <<<"$stdout")" ''
	expected=$(awk '$2 != "none" { print "call_" $1, $2, 1 }' <<<"$stdout" | sort)
	assert_equal "$(query '.processes[].sites[] | select(.phase == "checked") |
		"\(first(.stack[].function | strings | select(startswith("call_")))) \(.event) \(.count)"' |
		sort)" "$expected"
}

test_each_call_is_one_finding_of_its_kind_or_none() {
	each_call_is_of_its_kind calls
}

test_fortified_and_64_bit_names_are_found_too() {
	each_call_is_of_its_kind calls-fortified
	assert_match "$(calls lock) $(calls syscall)" '__fprintf_chk.* open64 '
}

test_nothing_is_counted_where_nothing_checks() {
	assert_equal "$(calls-fortified malloc)" 'malloc alloc -95'
	check 125 --seal 100s calls-fortified malloc
	assert_equal "$stdout" 'malloc alloc -95'
}

test_a_check_counts_only_what_fails_the_run() {
	echo call_usleep >allow
	check 0 --allow allow calls usleep
	assert_equal "$stdout" 'usleep block 0'
	check 0 --forbid alloc calls usleep
	assert_equal "$stdout" 'usleep block 0'
}

test_all_that_realtime_sanitizer_intercepts_is_wrapped() {
	assert_equal "$(tr -s ' \n' '\n' <<<"$sanitizers" | sort |
		comm -23 - <(exports "$build/libmark-run.so"))" ''
}

# A program that probes for a function must not find one that cannot be called.
test_libc_has_each_function_of_the_table() {
	assert_equal "$(nm --defined-only "$build/obj/lib/run/intercept/stubs.o" |
		awk '$2 == "T" { sub(/@.*/, "", $3); print $3 }' | sort |
		comm -23 - <(exports "$(cc -print-file-name=libc.so.6)"))" ''
}

test_the_header_is_quiet_and_needs_no_library() {
	local compiler

	while read -ra compiler; do
		"${compiler[@]}" -Wall -Wextra -pedantic -Wshadow -Werror \
			-I"$top/lib/include" -o portable "$top/selftests/scope/subjects/portable.c"
		assert_equal "$(./portable)" -95
		check 3 ./portable
		assert_equal "$stdout $(sites alloc checked .bytes) $(sites alloc allowed .bytes)" \
			'1 10, 20 30'
	done <<-END
		gcc -std=c99
		gcc -O2 -fno-pie -no-pie
		gcc -O2 -fvisibility=hidden -flto -fuse-ld=gold
		g++ -std=c++11 -O2 -xc++
		clang -std=c11 -O2 -fno-pie -no-pie
		clang++ -std=c++20 -xc++
	END
}

tap_main "$@"
