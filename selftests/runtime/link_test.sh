#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# What the runtime adds to a program, and what a debugger and other dialects see.
#
# Runs on: host

# shellcheck source=selftests/tap.sh
. "${0%/*}/../tap.sh"

compat=(-isystem "$top/lib/include/mark/compat" -finstrument-functions)

# compile FLAGS... <SOURCE: as ./main, from main.c.
compile() {
	cat >main.c
	"${compiler:-cc}" -O2 -g -Wall -Wextra -Werror -I"$top/lib/include" "$@" \
		main.c -x none "${library:-$build/libmark.a}" -Wl,-rpath,"$build" -o main
}

raiser='#include <mark.h>
int main(void) { mark_raise(mark_constraint_error, "axis %d", 3); }'

# Prints the message and the program's own frame at each stop.
debug() {
	cat >commands <<-'END'
		set breakpoint pending on
		handle SIGSEGV nostop pass
		break mark_raise_hook
		commands
		printf "raised %s\n", occurrence->message
		backtrace 8
		continue
		end
		run
	END
	gdb -nx -batch -x commands ./main 2>&1
}

test_without_handlers_a_raise_ends_the_program() {
	compile -DMARK_EX=0 <<<"$raiser"
	run 134 ./main
	assert_equal "$stderr" \
		'markpool: unhandled exception mark_constraint_error at main.c:2: axis 3'
	assert_match "$(debug)" 'raised axis 3.*in main \(\) at main.c:2'
}

test_without_handlers_a_try_does_not_compile() {
	run 1 compile -DMARK_EX=0 <<<'#include <mark.h>
		int main(void) { MARK_TRY { } MARK_CATCH_ALL(e) { } MARK_END; }'
	assert_match "$stderr" 'MARK_TRY needs MARK_EX=1'
	run 1 compile -DMARK_EX=0 <<<'#include <mark.h>
		int main(void) { return mark_call_guarded(0, 0, 0); }'
	assert_match "$stderr" 'need MARK_EX=1'
}

test_without_handlers_none_is_linked_even_for_tasks() {
	compile -DMARK_EX=0 <<-'END'
		#include <mark.h>
		static struct mark_protected object;
		static void ignore(void *arg) { (void)arg; }
		static void work(void *arg) {
			MARK_FRAME; MARK_SS_SCOPE; MARK_PROTECTED(&object);
			MARK_DEFER(ignore, mark_alloca(1));
			mark_ss_alloc((size_t)arg);
		}
		int main(void) {
			mark_protected_init(&object, 0);
			mark_attach_fd(0, 0, 0, 0);
			mark_task_join(mark_task_create(0, work, (void *)-1));
		}
	END
	refute_match "$(nm --defined-only main)" 'mark_(unwind|context|call_guarded)'
	run 134 ./main
	assert_match "$stderr" 'mark_storage_error at main.c:7: the secondary stack is full'
}

test_a_raise_links_no_signal_handler_and_a_try_no_task() {
	compile -DMARK_EX=0 <<<"$raiser MARK_CONFIG(.heap_size = 1);"
	refute_match "$(nm main)" 'sigaction|pthread_|mark_watch|mark_task'
	compile <<<'#include <mark.h>
		int main(void) { MARK_TRY { mark_barrier(); } MARK_CATCH_ALL(e) { } MARK_END; }'
	assert_match "$(nm main)" 'T mark_unwind'
	refute_match "$(nm main)" 'mark_(task|ss|alloca|region)'
}

test_a_try_alone_links_the_unwinder_under_thread_sanitizer() {
	compile -fsanitize=thread <<<'#include <mark.h>
		int main(void) {
			MARK_TRY { mark_raise(mark_program_error, "x"); } MARK_CATCH_ALL(e) { } MARK_END;
		}'
	assert_match "$(nm main)" 'T mark_unwind'
}

test_loading_the_library_changes_nothing() {
	local status=(grep -E '^(Sig(Blk|Ign|Cgt)|Threads)' /proc/self/status)

	run 0 env LD_PRELOAD="$build/libmark.so" MARK_HEAP=nonsense "${status[@]}"
	assert_equal "$stdout$stderr" "$("${status[@]}")"
	refute_match "$(nm -D --defined-only "$build/libmark.so")" 'cyg_profile|setjmp|longjmp'
}

# symbols NODE FILE...: the symbols of a version node that these export or import.
symbols() {
	nm -Dj "${@:2}" | sed -n "s/@@*$1.*//p" | sort -u
}

test_every_export_is_in_a_header_or_is_used_by_our_other_libraries() {
	local public private

	public=$(symbols 'MARK_[0-9]' "$build/libmark.so")
	private=$(symbols "MARK_PRIVATE_$(markctl --version | cut -d' ' -f2)" "$build/libmark.so")
	assert_match "$public $private" 'mark_seal.*mark_warn'
	assert_equal "$(grep -rhoE 'mark_\w+' "$top/lib/include" | sort -u |
		comm -13 - <(echo "$public"))" ''
	assert_equal "$(symbols MARK_PRIVATE "$build"/libmark-{malloc,profile,run}.so)" \
		"$private"
}

test_debugger_stops_once_at_every_raise() {
	for library in "$build"/libmark.{a,so}; do
		compile <<-'END'
			#include <mark.h>
			static void plain(void *arg) { mark_raise(mark_program_error, "plain"); (void)arg; }
			static void full(void *arg) { mark_ss_alloc((size_t)arg); }
			static void deep(void *arg) { char frame[99]; if (arg) deep(frame); mark_barrier(); }
			int main(void) {
				MARK_TRY {
					MARK_TRY { plain(0); } MARK_CATCH(mark_storage_error, e) { } MARK_END;
				} MARK_CATCH_ALL(e) { } MARK_END;
				mark_call_guarded(full, (void *)-1, 0);
				mark_task_join(mark_task_create(0, deep, ""));
			}
		END
		debug >log
		assert_equal "$(grep -oE '^raised \w+( \w+)?' log | tr '\n' ,)" \
			'raised plain,raised the secondary,raised stack overflow,raised stack overflow,'
		assert_match "$(<log)" 'main.c:2.*main.c:9.*signal handler called.*main.c:4.*main.c:10'
	done
}

test_configuration_comes_before_the_environment() {
	compile <<-'END'
		#include <mark.h>
		#include <stdio.h>
		MARK_CONFIG(.stack_size = 1 << 20, .task_stack_size = 1 << 19,
			    .secondary_stack_size = 4096);
		static void show(void *arg) {
			struct mark_task_stats stats;
			mark_task_stats(arg, &stats);
			printf("%zu %zu ", stats.stack_size, stats.secondary_stack_size);
		}
		int main(void) { show(0); mark_task_join(mark_task_create(0, show, 0)); }
	END
	run 0 env MARK_STACK=2M MARK_TASK_STACK=2M MARK_SECONDARY_STACK=2M ./main
	assert_equal "$stdout" '1048576 4096 524288 4096 '
}

test_a_stack_setting_that_cannot_be_met_says_why() {
	compile <<<'#include <mark.h>
		int main(void) { return mark_watch_stack(); }'
	run 125 env MARK_STACK=1 ./main
	assert_match "$stderr" 'MARK_STACK is .* has used that already'
	run 125 env MARK_STACK=much ./main
	assert_match "$stderr" 'MARK_STACK.*much'
}

test_the_main_stack_is_limited_without_a_try() {
	local deep='#include <mark.h>
		static void deep(void *arg) { char frame[99]; if (arg) deep(frame); mark_barrier(); }
		int main(void) { deep(""); }'

	for library in "$build"/libmark.{a,so}; do
		compile <<<"$deep"
		run 134 env MARK_STACK=256K ./main
		assert_match "$stderr" 'stack overflow in thread "main" \(256 KiB\)'
		compile -DMARK_EX=0 <<<"$deep MARK_CONFIG(.stack_size = 1 << 19);"
		run 134 ./main
		assert_match "$stderr" 'stack overflow in thread "main" \(512 KiB\)'
	done
	# It is meant for the command that markctl runs.
	run 0 env MARK_STACK=1 markctl --version
}

test_overflow_raises_with_an_unlimited_stack_and_a_setting() {
	compile <<-'END'
		#include <mark.h>
		static void deep(void *arg) { char frame[99]; if (arg) deep(frame); mark_barrier(); }
		int main(void) { mark_watch_stack(); deep(""); }
	END
	ulimit -s "$(ulimit -Hs)"
	run 134 env MARK_STACK=1M ./main
	assert_match "$stderr" 'mark_storage_error .* stack overflow in thread "main" \(1 MiB\)'
}

test_main_thread_catches_a_huge_frame_without_special_flags() {
	compile -fno-stack-clash-protection <<-'END'
		#include <mark.h>
		static void leap(void *arg) { char frame[40 << 20]; mark_call_guarded(arg, frame, 0); }
		int main(void) { return !mark_call_guarded(leap, 0, 0); }
	END
	ulimit -s 8192
	./main
}

test_cxx_gets_the_scopes_and_raises_only_if_it_can_throw() {
	for compiler in g++ clang++; do
		compile -std=c++17 -pedantic -x c++ <<-'END'
			#include <mark.h>
			static mark_protected object;
			static void count(void *n) { ++*static_cast<int *>(n); }
			int main() {
				int n = 0;
				mark_protected_init(&object, 0);
				try {
					MARK_SS_SCOPE; MARK_PROTECTED(&object); MARK_DEFER(count, &n);
					MARK_AWAIT(&object, mark_ss_try_alloc(1));
					throw 1;
				} catch (int) { }
				MARK_PROTECTED(&object);
				mark_task_join(mark_task_create(nullptr, count, &n));
				return n != 2 || mark_ss_mark().used;
			}
		END
		./main
		compile -x c++ <<<"$raiser"
		run 134 ./main
		assert_match "$stderr" 'unhandled exception mark_constraint_error at main.c:2'
		run 1 compile -x c++ -fno-exceptions <<<"$raiser"
		assert_match "$stderr" 'would skip destructors'
	done
}

test_compat_headers_suit_old_c_with_names_of_its_own() {
	for compiler in gcc clang; do
		compile -std=c89 -pedantic "${compat[@]}" <<-'END'
			#define _GNU_SOURCE
			#include <setjmp.h>
			#include <stdlib.h>
			#include <string.h>
			typedef enum { false, true } bool;
			typedef char uint64_t;
			static jmp_buf place;
			static void take(void) { memset(alloca(60000), 0, 60000); longjmp(place, 1); }
			int main(void) {
				static int rounds;
				setjmp(place);
				if (rounds++ < 1000) take();
				return *(char *)memset(alloca(1 << 30), 0, 1 << 30);
			}
		END
		run 134 ./main
		assert_match "$stderr" 'main.c:13: the alloca pool is full: 1073741824 bytes asked for, 32 of'
	done
}

test_a_plugin_brings_the_runtime_with_it() {
	library=$build/libmark.so compile -shared -fPIC <<-'END'
		#include <mark.h>
		static void deep(void *arg) { char frame[99]; if (arg) deep(frame); mark_barrier(); }
		int overflows(void) { return mark_call_guarded(deep, mark_ss_alloc(1), 0); }
	END
	run 0 python3 -c 'import ctypes; print(ctypes.CDLL("./main").overflows())'
	assert_equal "$stdout" 1
}

tap_main "$@"
