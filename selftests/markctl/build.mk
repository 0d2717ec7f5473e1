# SPDX-License-Identifier: GPL-2.0-only
# The tests of markctl's parts link with all of it but main().

MARKCTL_TESTS := $(call programs,$(wildcard selftests/markctl/*_test.c))

$(O)/obj/selftests/markctl/%.o: private override CPPFLAGS += $(MARKCTL_FLAGS)
$(MARKCTL_TESTS): private LDLIBS += $(MARKCTL_LIBS)
$(MARKCTL_TESTS): $(O)/selftests/%: $(O)/obj/selftests/%.o $(O)/obj/markctl.a \
	$(O)/libmark.a
	$(link)

$(O)/selftests/markctl/plugin.so: selftests/markctl/subjects/plugin.c
	$(call say,CC) $(CC) -g -O2 -fPIC -shared -o $@ $<

selftests/markctl: $(O)/selftests/markctl/plugin.so
selftests/markctl: $(O)/markctl
