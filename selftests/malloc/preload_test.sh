#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Unchanged programs under the preload: plug-ins and other preloads.
#
# Runs on: host
# shellcheck source=selftests/tap.sh
. "${0%/*}/../tap.sh"

ours=$build/libmark-malloc.so
here=$build/selftests/malloc

copy_plugins() {
	for i in {1..64}; do
		cp "$here/tls.so" "tls$i.so"
	done
}

test_plugins_with_tls_load_while_threads_allocate() {
	copy_plugins
	run 0 env LD_PRELOAD="$ours" "$here/programs/loader" plain ./tls*.so
	run 0 env LD_PRELOAD="$ours" MARK_HEAP=48M \
		"$here/programs/loader" plain ./tls?.so
}

test_mmap_wrapper_works_in_either_order() {
	copy_plugins
	for preload in "$ours $here/wrapper.so" "$here/wrapper.so $ours"; do
		run 0 env LD_PRELOAD="$preload" "$here/programs/loader" plain ./tls?.so
	done
}

test_deepbind_plugin_frees_what_libc_allocated() {
	run 0 env LD_PRELOAD="$ours" "$here/programs/loader" deep "$here/tls.so"
	assert_equal "$stderr" ""
}

test_a_wrapper_in_front_sees_new_and_lookups_in_libc() {
	c++ -fPIE -pie -fno-builtin -x c++ - -o main <<-'END'
		#include <dlfcn.h>
		#include <cstdio>
		int main() {
			int *calls = (int *)dlsym(RTLD_DEFAULT, "forwarded");
			void *libc = dlopen("libc.so.6", RTLD_LAZY);
			auto alloc = (void *(*)(size_t))dlsym(libc, "malloc");
			int before = *calls;
			operator delete(operator new(1));
			operator delete(alloc(1));
			std::printf("%d", *calls - before);
		}
	END
	run 0 env LD_PRELOAD="$here/forwarder.so $ours" ./main
	assert_equal "$stdout" 4
	run 0 env LD_PRELOAD="$here/forwarder.so $ours" \
		"$here/programs/loader" deep "$here/tls.so"
}

test_new_throws_in_a_plugin_of_a_c_program() {
	run 0 env LD_PRELOAD="$ours" "$here/programs/loader" plain "$here/throwing.so"
}

# As a desktop session or a unit file sets it, for a client of rtkit.
test_inherited_limit_on_real_time_keeps_pages() {
	local burst='x = bytearray(b"x") * (100 << 20); del x
print(int(open("/proc/self/statm").read().split()[1]) * __import__("mmap").PAGESIZE > 50 << 20)'

	run 0 env LD_PRELOAD="$ours" /usr/bin/python3 -ISc "$burst"
	assert_equal "$stdout" False
	run 0 prlimit --rttime=200000 env LD_PRELOAD="$ours" /usr/bin/python3 -ISc "$burst"
	assert_equal "$stdout" True
}

test_policy_that_is_asked_for_before_the_first_malloc_keeps_pages() {
	run 0 env LD_PRELOAD="$ours" "$here/programs/burst"
	assert_equal "$stdout" 'given back'
	run 0 env LD_PRELOAD="$ours" "$here/programs/burst" early
	assert_equal "$stdout" kept
}

test_python_loads_the_libraries_late() {
	run 0 /usr/bin/python3 -ISc '
import ctypes, sys
mark = ctypes.CDLL(sys.argv[1])
ctypes.CDLL(sys.argv[2])
libc = ctypes.CDLL("libc.so.6")
libc.strdup.restype = mark.mark_heap_create.restype = ctypes.c_void_p
mark.mark_heap_realloc.restype = ctypes.c_void_p
libc.free(ctypes.c_void_p(libc.strdup(b"from glibc, and back to it")))
heap = ctypes.c_void_p(mark.mark_heap_create(b"python", 1 << 20, 4))
assert all(mark.mark_heap_realloc(heap, None, 100) for _ in range(100))
' "$build/libmark.so" "$ours"
}

tap_main "$@"
