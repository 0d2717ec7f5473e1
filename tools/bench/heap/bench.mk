# SPDX-License-Identifier: MIT
# The suite, the programs that it starts for each allocator, and the recorder.

heap_bench = $(call objects,$(addprefix tools/bench/heap/,$(1)))

BENCH_PROGRAMS += $(addprefix $(O)/bench/,heap heap-worker heap-record.so \
	heap-worst heap-cycle heap-crowd)

$(O)/bench/heap: $(call heap_bench,main entrant)
$(O)/bench/heap: private LDLIBS := -lm

$(O)/bench/heap-worker: $(call heap_bench,worker subject plan threads steps \
	containers)
# Bound at load, so that no first call is timed with the loader's work in it.
$(O)/bench/heap-worker: private LDLIBS := -lstdc++ -lm -Wl,-z,now

$(O)/bench/heap-worst: $(call heap_bench,worst plan)
$(O)/bench/heap-cycle: $(call heap_bench,cycle subject plan)
$(O)/bench/heap-crowd: $(call heap_bench,crowd plan)
$(addprefix $(O)/bench/heap-,worst cycle crowd): private LDLIBS := -lm -Wl,-z,now

# Or the compiler would drop a malloc() and its free(), as no peer's pool can.
$(call heap_bench,worker subject threads worst cycle crowd): private \
	EXTRA_FLAGS := -fno-builtin-malloc -fno-builtin-free

$(call heap_bench,record): private EXTRA_FLAGS := -fPIC -fno-builtin
$(O)/bench/heap-record.so: private LDLIBS := -shared
$(O)/bench/heap-record.so: $(call heap_bench,record)
	$(link)
