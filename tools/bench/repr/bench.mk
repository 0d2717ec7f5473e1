# SPDX-License-Identifier: MIT
BENCH_PROGRAMS += $(O)/bench/repr-records $(O)/bench/repr-arrays

$(O)/bench/repr-records: $(call objects,tools/bench/repr/records.c)
$(O)/bench/repr-arrays: $(call objects,$(addprefix tools/bench/repr/, \
	arrays.c packed_arrays.adb))
$(O)/bench/repr-arrays: private LDLIBS += -l:libgnat_pic.a \
	-L$(shell gnatgcc -print-file-name=adalib)

# Loops this short are otherwise timed by where they happen to lie.
BENCH_REPR_FLAGS := -falign-functions=64 -falign-loops=64

$(O)/obj/tools/bench/repr/%.o: private EXTRA_FLAGS += $(BENCH_REPR_FLAGS)
$(O)/obj/tools/bench/repr/%.o: $(addprefix tools/bench/repr/%,.adb .ads)
	$(call say,ADA) gnatgcc -O2 -gnatn -gnatws $(BENCH_REPR_FLAGS) -c -o $@ $<
