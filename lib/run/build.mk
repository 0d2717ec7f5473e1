# SPDX-License-Identifier: MIT
# libmark-run.so, which `markctl run` preloads, and markctl's share of it.

RUN_OBJECTS := $(call objects,$(wildcard lib/run/*.[cS] lib/run/*/*.[cS]))

$(RUN_OBJECTS): private EXTRA_FLAGS := -fvisibility=hidden -fno-builtin-malloc \
	-fno-builtin-free -fno-builtin-realloc -foptimize-sibling-calls

all: $(O)/libmark-run.so

$(O)/libmark-run.so: $(RUN_OBJECTS) lib/run/libmark-run.map \
		$(call objects,lib/malloc/deepbind.c) \
		$(O)/libmark-profile.so $(O)/libmark.so
	$(link_library)

$(O)/obj/markctl.a: $(call objects,lib/run/protocol.c lib/run/slots.c)
override CPPFLAGS += -DMARK_SOVERSION='"$(SOVERSION)"' \
	-DMARK_LIBDIR_FROM_BINDIR='"$(LIBDIR_FROM_BINDIR)"'
