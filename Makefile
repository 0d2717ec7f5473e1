# SPDX-License-Identifier: MIT
# The targets that people type. Each directory's build.mk has its own rules.

VERSION := 0.2.0
SOVERSION := 1

# All output goes under $(O). A second build, such as a sanitised or a cross
# one, takes a directory of its own: make O=build/asan SANITIZE=address
O ?= build

CFLAGS ?= -O2 -g
CXXFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wno-unused-parameter -Wshadow -Wundef \
	$(if $(WERROR),-Werror)
SANITIZERS := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all)

override CPPFLAGS += -D_GNU_SOURCE -Ilib/include -Ilib -Iuapi -I.
override CFLAGS += -std=gnu11 -pthread $(WARNINGS) -Wmissing-prototypes \
	-Wstrict-prototypes $(SANITIZERS)
override CXXFLAGS += -std=gnu++17 -pthread $(WARNINGS) $(SANITIZERS)
override LDFLAGS += -pthread $(SANITIZERS)

MAKEFLAGS += --no-builtin-rules --no-print-directory
.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all clean demo
all:

# $(call say,VERB): start a recipe line with it. V=1 shows the command instead.
say = @mkdir -p $(@D)$(if $(V),; set -x;,; printf '  %-7s %s\n' $(1) $@;)

# $(call objects,SOURCES)
objects = $(patsubst %,$(O)/obj/%.o,$(basename $(1)))

# Recipes. EXTRA_FLAGS and LDLIBS are for one target to set, as private.
link = $(call say,LD) $(CC) $(LDFLAGS) -o $@ \
	$(filter %.o,$^) $(filter %.a %.so,$^) $(LDLIBS)

$(O)/libc-checked: lib/core/libc_version.h
	$(call say,CHECK) $(CC) $(CPPFLAGS) $(CFLAGS) -fsyntax-only $< && touch $@

$(O)/obj/%.o: %.c | $(O)/libc-checked
	$(call say,CC) $(CC) $(CPPFLAGS) $(CFLAGS) $(EXTRA_FLAGS) -MMD -MP -c -o $@ $<

$(O)/obj/%.o: %.S | $(O)/libc-checked
	$(call say,AS) $(CC) $(CPPFLAGS) $(CFLAGS) $(EXTRA_FLAGS) -MMD -MP -c -o $@ $<

$(O)/obj/%.o: %.cpp | $(O)/libc-checked
	$(call say,CXX) $(CXX) $(CPPFLAGS) $(CXXFLAGS) $(EXTRA_FLAGS) -MMD -MP -c -o $@ $<

include lib/build.mk
include $(wildcard lib/*/build.mk module/build.mk tools/*/build.mk)
include $(wildcard selftests/build.mk selftests/*/build.mk)
include $(wildcard Documentation/build.mk)
include $(shell find $(O)/obj -name '*.d' 2>/dev/null)

demo:
	@tools/setup demo
	@$(MAKE) -j$$(nproc) all $(addprefix $(O)/Documentation/examples/, \
		arena control_loop control_loop_fixed inversion)
	@tools/demo

clean:
	rm -rf $(O)
