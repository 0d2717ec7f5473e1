# SPDX-License-Identifier: MIT
# libmark, static and shared. lib/layers lists its directories, for CMake too.

LIB_SOURCES := $(wildcard $(patsubst %,lib/%/*.[cS],$(file <lib/layers)))

# $(call archived,SOURCES): their objects in libmark.a. lib_objects gives both.
archived = $(call objects,$(addprefix archive/,$(1)))
lib_objects = $(call objects,$(1)) $(call archived,$(1))

# libmark needs no unwinder to be linked, but one must be able to pass through it.
# Sanitised builds have the assertions.
LIB_FLAGS := -fPIC -fno-semantic-interposition -fno-plt -ffunction-sections \
	-fdata-sections -fno-exceptions -fasynchronous-unwind-tables \
	$(if $(SANITIZE),-DMARK_DEBUG)

# The archive may go into plug-ins, so its TLS is not static: see mark/tls.h.
$(O)/obj/lib/%.o: private override CFLAGS += $(LIB_FLAGS) \
	-ftls-model=initial-exec -DMARK_STATIC_TLS
$(O)/obj/archive/%.o: private override CFLAGS += $(LIB_FLAGS)

compile_archived = $(call say,CC) $(CC) $(CPPFLAGS) $(CFLAGS) $(EXTRA_FLAGS) \
	-MMD -MP -c -o $@ $<

$(O)/obj/archive/%.o: %.c
	$(compile_archived)

$(O)/obj/archive/%.o: %.S
	$(compile_archived)

# Set-up code is in every link, down to level 0, and on no hot path.
SET_UP_OBJECTS := $(call lib_objects,$(wildcard lib/kernel/*.c) \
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

$(O)/libmark.a: $(call archived,$(LIB_SOURCES))
	$(call say,AR) rm -f $@ && $(AR) qcs $@ $^ && \
	lib/gather-code "$$($(CC) -print-prog-name=objcopy)" $@

$(O)/libmark.so: $(call objects,$(LIB_SOURCES)) lib/libmark.map
	$(link_library)
