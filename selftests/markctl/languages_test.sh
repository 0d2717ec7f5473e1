#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The user's own line heads each site, in programs from real compilers.
# Runs on: host

# shellcheck source=selftests/markctl/common.sh
. "${0%/*}/common.sh"

# expect_marked_lines SOURCE: "program" allocates on each line that says HERE,
# and on no other of that file.
expect_marked_lines() {
	markctl run --seal main -o run -- ./program && fail "it passed"
	assert_equal "$(query run "[.processes[].sites[] | select(.action == \"alloc\") |
		select(any(.stack[]; .file // \"\" | endswith(\"/$1\"))) |
		.place | \"\(.file // \"\" | sub(\".*/\"; \"\")):\(.line)\"] | unique[]")" \
		"$(grep -Hn HERE "$1" | cut -d: -f1,2)"
}

test_rust() {
	cat >meter.rs <<-'EOF'
		fn keep<T>(value: T) { unsafe { std::ptr::read_volatile(&&value) }; }
		fn main() {
		    let n = std::process::id();
		    keep(std::sync::Arc::new(n)); // HERE
		    keep((0..n % 9 + 1).map(|i| i * 2).collect::<Vec<_>>()); // HERE
		    keep(format!("block {n}")); // HERE
		}
	EOF
	/usr/bin/rustc -O -g -o program meter.rs
	expect_marked_lines meter.rs
}

test_headers_that_the_build_fetched() {
	mkdir -p third_party/box
	echo 'inline int *boxed() { return new int; }' >third_party/box/box.h
	cat >main.cpp <<-'EOF'
		#include <map>
		#include "box.h"
		std::map<int, int *> boxes;
		int main() {
			int *box = boxed(); // HERE
			boxes[1] = box; // HERE
		}
	EOF
	clang++ -stdlib=libc++ -O2 -g -Ithird_party/box -o program main.cpp
	expect_marked_lines main.cpp
}

test_stack_that_is_deeper_than_a_sensor_keeps() {
	cat >deep.c <<-'EOF'
		void *malloc(unsigned long), *volatile block;
		void descend(int n) { if (n) descend(n - 1); else block = malloc(1); }
	EOF
	cat >main.c <<-'EOF'
		void descend(int);
		int main(void) {
			descend(2000); // HERE
		}
	EOF
	cc -c deep.c
	cc -g -o program main.c deep.o
	expect_marked_lines main.c
}

test_fortran() {
	cat >main.f90 <<-'EOF'
		character(20) :: text
		write (text, '(i5)') 42 ! HERE
		end
	EOF
	gfortran -g -o program main.f90
	expect_marked_lines main.f90
	gfortran -g -static-libgfortran -o program main.f90
	expect_marked_lines main.f90
}

test_ada() {
	cat >program.adb <<-'EOF'
		with Ada.Containers.Vectors;
		procedure Program is
		   package Lists is new Ada.Containers.Vectors (Positive, Integer);
		   List : Lists.Vector;
		begin
		   List.Append (1); -- HERE
		end Program;
	EOF
	gnatmake -q -g program.adb
	expect_marked_lines program.adb
}

test_c_in_go() {
	cat >main.go <<-'EOF'
		package main
		/*
		#include <string.h>
		char *volatile kept;
		void grab(void) { kept = strdup("x"); } // HERE
		*/
		import "C"
		func main() { C.grab() }
	EOF
	go build -o program main.go
	expect_marked_lines main.go
}

tap_main "$@"
