# SPDX-License-Identifier: MIT
# The unwinder is part of libmark, between its kernel layer and the seal.

$(O)/libmark.a $(O)/libmark.so: $(call objects,$(wildcard lib/unwind/*.c))
