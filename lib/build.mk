# SPDX-License-Identifier: MIT
# libmark, static and shared, from one set of objects.

LIB_LAYERS := core kernel unwind pool pool/collection heap heap/slim heap/fat \
	task channel seal
LIB_OBJECTS := $(call objects,$(wildcard $(LIB_LAYERS:%=lib/%/*.[cS])))

# Initial-exec TLS is one load, and never makes the loader allocate.
$(O)/obj/lib/%.o: private override CFLAGS += -fPIC -ftls-model=initial-exec \
	-fno-semantic-interposition -fno-plt -ffunction-sections -fdata-sections

# Set-up code is in every link, down to level 0, and on no hot path.
SET_UP_OBJECTS := $(call objects,$(wildcard lib/kernel/*.c) \
	$(addprefix lib/core/,error.c fork.c settings.c units.c) lib/pool/operations.c)
$(SET_UP_OBJECTS): private EXTRA_FLAGS := $(if $(filter -O2 -O3,$(CFLAGS)),-Os)

# The recipe of $(O)/NAME.so, which lists its version script as a prerequisite.
# Symbols are bound at load, so that no first call runs the loader.
link_library = $(call say,LD) $(CC) $(LDFLAGS) -shared -o $@.$(SOVERSION) \
	-Wl,-soname,$(@F).$(SOVERSION),--version-script=$(filter %.map,$^) \
	-Wl,-z,now,-z,nodelete,-Bsymbolic-functions,-rpath,'$$ORIGIN' \
	$(filter %.o,$^) $(filter %.so,$^) $(LDLIBS) && \
	ln -sf $(@F).$(SOVERSION) $@

all: $(O)/libmark.a $(O)/libmark.so

# One name for its code keeps that together in a program, so that core/code.c
# can tell a stack overflow in libmark from one in the program.
gather_code = $$($(CC) -print-prog-name=objcopy) $$(readelf -SW $@ | \
	grep -oE ' \.text\S*' | grep -v sorted | sort -u | \
	sed 's/.*/--rename-section &=.text.sorted.mark.1/') $@

$(O)/libmark.a: $(LIB_OBJECTS)
	$(call say,AR) rm -f $@ && $(AR) qcs $@ $^ && $(gather_code)

$(O)/libmark.so: $(LIB_OBJECTS) lib/libmark.map
	$(link_library)
