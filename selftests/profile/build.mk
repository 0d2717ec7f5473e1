# SPDX-License-Identifier: GPL-2.0-only

PROFILE_TESTS := $(O)/selftests/profile
PROFILE_PLUGINS := $(addprefix $(PROFILE_TESTS)/plugins/,alpha.so beta.so)

selftests/profile: $(PROFILE_PLUGINS)
$(PROFILE_TESTS)/objects_test: | $(PROFILE_PLUGINS)

# One source under two names of one length, so that either fits the other's place.
$(PROFILE_TESTS)/plugins/%.so: selftests/profile/plugins/plugin.c selftests/profile/spin.h
	$(call say,CC) $(CC) $(CPPFLAGS) $(CFLAGS) -DNAME=$* -fPIC -shared \
		-Wl,--build-id -o $@ $<

PROFILE_MODULE_TESTS := $(addprefix $(PROFILE_TESTS)/, \
	ioctl_test sampler_test watch_test trap_test lifetime_test \
	monitor_test monitor_lifetime_test recorder_test running_test)
$(PROFILE_MODULE_TESTS): $(call objects,selftests/profile/events.c \
	selftests/abi/abi.c selftests/abi/system.c)
$(PROFILE_TESTS)/monitor_test $(PROFILE_TESTS)/monitor_lifetime_test \
$(PROFILE_TESTS)/recorder_test $(PROFILE_TESTS)/running_test: \
	$(call objects,selftests/profile/monitored.c)
# So that dladdr() can name their functions.
$(PROFILE_MODULE_TESTS): private LDLIBS += -rdynamic

$(PROFILE_TESTS)/cfi_test: private LDLIBS += -ldw -lelf
$(call objects,selftests/profile/backtrace_test.c): \
	private EXTRA_FLAGS := -fstack-clash-protection
$(PROFILE_TESTS)/backtrace_test: private LDLIBS += -Wl,-z,lazy

# These are linked as a user would, and some refer to nothing in the library.
$(PROFILE_TESTS)/programs/%: $(O)/obj/selftests/profile/programs/%.o \
		$(O)/libmark-profile.so
	$(call say,LD) $(CC) $(LDFLAGS) -o $@ $< -Wl,--as-needed -L$(O) \
		-lmark-profile -lmark -Wl,-rpath,$(abspath $(O))
