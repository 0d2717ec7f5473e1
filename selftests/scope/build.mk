# SPDX-License-Identifier: GPL-2.0-only
# calls.c is built twice, as headers give some functions other names.

SCOPE := $(O)/selftests/scope

selftests/scope: $(SCOPE)/calls-fortified

$(call objects,selftests/scope/programs/calls.c): private EXTRA_FLAGS := \
	-U_FORTIFY_SOURCE -fno-builtin
$(SCOPE)/programs/calls: private LDLIBS := -lm

$(SCOPE)/calls-fortified: selftests/scope/programs/calls.c lib/include/mark/rt.h
	$(call say,CC) $(CC) $(CPPFLAGS) -O2 -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2 \
		-D_FILE_OFFSET_BITS=64 -o $@ $< -lm

SCOPE_LINKED := $(addprefix $(SCOPE)/programs/,leaps sealed)

$(SCOPE_LINKED): $(O)/%: $(O)/obj/%.o $(O)/libmark.so
	$(link)
$(SCOPE_LINKED): private LDLIBS := -Wl,-rpath,'$$ORIGIN/../../..'

$(SCOPE)/ranks_test: $(call objects,lib/run/protocol.c lib/run/slots.c)
