# SPDX-License-Identifier: MIT
# markctl. All but main() is an archive, which its tests link too.

PKG_CONFIG ?= pkg-config
MARKCTL_PACKAGES := capstone glib-2.0 jansson libdw libelf libprotobuf-c zlib
# RHEL 9 has GLib 2.68, so the use of anything newer is a warning.
MARKCTL_FLAGS = -DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_68 \
	-DGLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_68 \
	-Itools/markctl -isystem $(O)/gen -DMARKCTL_VERSION='"$(VERSION)"' \
	$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(MARKCTL_PACKAGES)))
MARKCTL_LIBS = $(shell $(PKG_CONFIG) --libs $(MARKCTL_PACKAGES)) -liberty -lm

MARKCTL_SOURCES := $(wildcard tools/markctl/*.c tools/markctl/*/*.c)
MARKCTL_OBJECTS := $(call objects,$(filter-out %/main.c,$(MARKCTL_SOURCES))) \
	$(O)/gen/pprof.pb-c.o

$(O)/obj/tools/markctl/%.o: private override CPPFLAGS += $(MARKCTL_FLAGS)

all: $(O)/markctl

$(O)/gen/%.pb-c.c $(O)/gen/%.pb-c.h: tools/markctl/report/%.proto
	$(call say,PROTOC) protoc --proto_path=$(<D) --c_out=$(@D) $<

$(O)/gen/%.o: $(O)/gen/%.c
	$(call say,CC) $(CC) $(CPPFLAGS) $(CFLAGS) $(MARKCTL_FLAGS) -c -o $@ $<

$(O)/gen/syscalls.inc:
	$(call say,GEN) $(CC) -dM -E -include asm/unistd.h -x c /dev/null | \
		sed -n 's/^.define __NR_\([a-z0-9_]*\) .*/SYSCALL(\1)/p' | sort >$@

$(O)/obj/tools/markctl/source/syscalls.o: $(O)/gen/syscalls.inc
$(O)/obj/tools/markctl/report/pprof.o: $(O)/gen/pprof.pb-c.h
$(O)/obj/tools/markctl/report/svg.o: tools/markctl/report/flame.js
$(O)/obj/tools/markctl/report/page.o: $(wildcard tools/markctl/report/page.*s)

$(O)/obj/markctl.a: $(MARKCTL_OBJECTS)
	$(call say,AR) rm -f $@ && $(AR) qcs $@ $^

$(O)/markctl: private LDLIBS += $(MARKCTL_LIBS)
$(O)/markctl: $(O)/obj/tools/markctl/cmd/main.o $(O)/obj/markctl.a $(O)/libmark.a
	$(link)
