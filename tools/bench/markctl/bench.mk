# SPDX-License-Identifier: MIT
BENCH_PROGRAMS += $(O)/bench/markctl-commands

$(O)/obj/tools/bench/markctl/%.o: private override CPPFLAGS += $(MARKCTL_FLAGS)
$(O)/bench/markctl-commands: private LDLIBS += $(MARKCTL_LIBS)
$(O)/bench/markctl-commands: $(call objects,$(wildcard tools/bench/markctl/*.c)) \
	$(BENCH_HARNESS) $(O)/obj/markctl.a $(O)/libmark.a | $(O)/markctl
	$(link)
