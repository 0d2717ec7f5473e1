# SPDX-License-Identifier: GPL-2.0-only
# programs/ are built as usual. Each of subjects/ is built in a way of its own.

WITHIN := $(O)/selftests/within

selftests/within: $(addprefix $(WITHIN)/,gain.so reverb.so shapes shapes-not-pie \
	jumps jumps-llvm meter) $(O)/selftests/seal/programs/script

$(WITHIN)/gain.so $(WITHIN)/reverb.so: selftests/within/subjects/plugin.cpp
	$(call say,CXX) $(CXX) -O2 -g -shared -fPIC -o $@ $<

$(WITHIN)/shapes $(WITHIN)/shapes-not-pie: selftests/within/subjects/shapes.c \
		selftests/within/subjects/shapes.S
	$(call say,CC) $(CC) -O2 -g $(if $(findstring not-pie,$@),-no-pie) -o $@ $^

$(WITHIN)/jumps: selftests/within/subjects/jumps.cpp
	$(call say,CXX) $(CXX) -O2 -g -pthread -D_FORTIFY_SOURCE=2 -o $@ $<

$(WITHIN)/jumps-llvm: selftests/within/subjects/jumps.cpp
	$(call say,CXX) clang++ -O2 -g -pthread -stdlib=libc++ -o $@ $< \
		-Wl,--no-as-needed -l:libunwind.so.1

$(WITHIN)/meter: selftests/within/subjects/meter.rs
	$(call say,RUSTC) MAKEFLAGS= rustc -g -O -o $@ $<
