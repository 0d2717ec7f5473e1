#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Throwing where allocation is refused, with each way to have a C++ runtime.
# Runs on: host
# shellcheck source=selftests/tap.sh
. "${0%/*}/../tap.sh"

libraries=(-L"$build" "-Wl,--no-as-needed,-rpath,$build" -lmark-malloc -lmark)

# thrower COMPILER FLAGS...: builds a work() that returns 1 if all is well.
thrower() {
	cat >thrower.cpp <<-'END'
		#include <cstring>
		#include <stdexcept>
		extern "C" void mark_no_alloc_enter(), mark_no_alloc_leave(void *);
		extern "C" int work() {
			mark_no_alloc_enter();
			try { throw std::runtime_error("what was thrown"); }
			catch (const std::exception &e) {
				mark_no_alloc_leave(nullptr);
				return !strcmp(e.what(), "what was thrown");
			}
		}
		int main() { return !work(); }
	END
	"$1" thrower.cpp "${@:2}"
}

test_linked_statically() {
	thrower g++ -static-libstdc++ "${libraries[@]}"
	./a.out
}

test_libcxx() {
	thrower clang++ -stdlib=libc++ "${libraries[@]}"
	./a.out
}

test_two_that_come_with_plugins_of_a_c_program() {
	thrower g++ -shared -fPIC "${libraries[@]}" -o gnu.so
	thrower clang++ -stdlib=libc++ -shared -fPIC -o llvm.so
	LD_PRELOAD=$build/libmark-malloc.so \
		"$build/selftests/malloc/programs/loader" plain ./gnu.so ./llvm.so
}

tap_main "$@"
