# SPDX-License-Identifier: MIT
# libmark-profile.so

all: $(O)/libmark-profile.so

$(O)/libmark-profile.so: $(call objects,$(wildcard lib/profile/*.c)) \
		lib/profile/profile.map $(O)/libmark.so
	$(link_library)
