# SPDX-License-Identifier: MIT
# CEXCEPTION=DIR adds CException, from the CException.c and .h in DIR.

BENCH_PROGRAMS += $(O)/bench/runtime
RUNTIME_BENCH := $(O)/obj/tools/bench/runtime

$(O)/bench/runtime: $(call objects,$(wildcard tools/bench/runtime/*.c \
	tools/bench/runtime/*.cpp)) $(RUNTIME_BENCH)/contestants.o \
	$(RUNTIME_BENCH)/b~contestants.o \
	$(if $(CEXCEPTION),$(RUNTIME_BENCH)/CException.o)
$(O)/bench/runtime: private LDLIBS += -lstdc++ -liberty -lm \
	$(shell $(CC) -print-file-name=adalib/libgnat.a)

# Where a function of a few instructions starts must not decide the result.
$(RUNTIME_BENCH)/%.o: private EXTRA_FLAGS := -falign-functions=64
$(RUNTIME_BENCH)/hooked.o: private EXTRA_FLAGS := -falign-functions=64 \
	-isystem lib/include/mark/compat -finstrument-functions

# Built each time, since it depends on whether CEXCEPTION is given.
.PHONY: $(RUNTIME_BENCH)/cexception.o
$(RUNTIME_BENCH)/cexception.o: tools/bench/runtime/cexception.c
	$(call say,CC) $(CC) $(CPPFLAGS) $(CFLAGS) $(EXTRA_FLAGS) \
		$(CEXCEPTION:%=-isystem %) -c -o $@ $<

$(RUNTIME_BENCH)/CException.o: $(CEXCEPTION)/CException.c
	$(call say,CC) $(CC) -O2 $(EXTRA_FLAGS) -c -o $@ $<

$(RUNTIME_BENCH)/contestants.o $(RUNTIME_BENCH)/b~contestants.o &: \
	$(wildcard tools/bench/runtime/contestants.ad?)
	$(call say,ADA) cd $(@D) && \
	gnatmake -q -f -c -O2 -gnatp $(CURDIR)/tools/bench/runtime/contestants.adb && \
	gnatbind -x -n -static -I$(CURDIR)/tools/bench/runtime contestants.ali && \
	gnatmake -q -f -c -u b~contestants.adb

# The compiler lists no header that it finds through -isystem.
$(RUNTIME_BENCH)/hooked.o: $(wildcard lib/include/mark/*.h lib/include/mark/compat/*.h)
