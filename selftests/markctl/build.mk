# SPDX-License-Identifier: GPL-2.0-only
# The tests of markctl's parts link with all of it but main().

MARKCTL_TESTS := $(call programs,$(wildcard selftests/markctl/*_test.c))

$(O)/obj/selftests/markctl/%.o: private override CPPFLAGS += $(MARKCTL_FLAGS)
$(MARKCTL_TESTS): private LDLIBS += $(MARKCTL_LIBS)
$(MARKCTL_TESTS): $(O)/selftests/%: $(O)/obj/selftests/%.o $(O)/obj/markctl.a \
	$(O)/libmark.a
	$(link)

selftests/markctl: $(O)/markctl
