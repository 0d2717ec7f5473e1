# SPDX-License-Identifier: GPL-2.0-only
# programs/ are built as usual. Each of subjects/ is linked in a way of its own.

SEAL := $(O)/selftests/seal
seal_object = $(call objects,$(addprefix selftests/seal/,$(1)))

selftests/seal: $(addprefix $(SEAL)/,static jemalloc jemalloc-shared own-new \
	counting-new jemalloc-entries not-pie plugin.so sealing-shared static-libstdc++) \
	$(addprefix $(SEAL)/,childless.so tardy.so churn churn-sealing churn-static) \
	$(addprefix $(SEAL)/,operators calls-mi_malloc calls-tc_malloc) \
	$(addprefix $(O)/Documentation/examples/,sealing control_loop \
		control_loop_fixed)

$(addprefix $(SEAL)/,seal_test fork_test holding_test programs/disturb): \
	$(call objects,selftests/abi/system.c)
$(SEAL)/remote_delay_test: $(call objects,selftests/profile/monitored.c \
	selftests/profile/events.c selftests/abi/abi.c selftests/abi/system.c)
$(SEAL)/remote_test: $(call objects,selftests/abi/system.c)
$(SEAL)/programs/script: $(call seal_object,steps/calls steps/exec steps/faults \
	steps/sandbox steps/signals steps/threads)
$(call seal_object,subjects/plugin): private EXTRA_FLAGS := -fPIC -O2 -g \
	-fomit-frame-pointer
$(call seal_object,subjects/plain): private EXTRA_FLAGS := -fno-builtin

$(addprefix $(SEAL)/,static jemalloc jemalloc-shared): $(call seal_object,subjects/plain)
	$(link)
$(SEAL)/static: private LDLIBS := -static
$(SEAL)/jemalloc: private LDLIBS := -l:libjemalloc_pic.a -lm -lstdc++
$(SEAL)/jemalloc-shared: private LDLIBS := -Wl,--no-as-needed -ljemalloc

$(SEAL)/not-pie: selftests/seal/subjects/plain.c
	$(call say,CC) $(CC) -fno-pie -no-pie -o $@ $<

$(SEAL)/childless.so $(SEAL)/tardy.so: $(SEAL)/%.so: selftests/seal/subjects/%.c
	$(call say,CC) $(CC) -D_GNU_SOURCE -shared -fPIC -o $@ $<

$(SEAL)/jemalloc-entries: selftests/seal/subjects/entries.cpp
	$(call say,CXX) $(CXX) -g -Wl,-z,now -o $@ $< -ljemalloc

$(SEAL)/operators: selftests/seal/subjects/operators.cpp
	$(call say,CXX) $(CXX) -std=c++17 -fsized-deallocation -g -o $@ $<

$(SEAL)/calls-mi_malloc: private LDLIBS := -lmimalloc
$(SEAL)/calls-tc_malloc: private LDLIBS := -l:libtcmalloc_minimal.so.4
$(SEAL)/calls-mi_malloc $(SEAL)/calls-tc_malloc: selftests/seal/subjects/prefixed.c
	$(call say,CC) $(CC) -DALLOCATE=$(@F:calls-%=%) -o $@ $< $(LDLIBS)

$(SEAL)/own-new $(SEAL)/counting-new: selftests/seal/subjects/new.cpp
	$(call say,CXX) $(CXX) -DOWN=$(if $(findstring own,$(@F)),1,0) -o $@ $<

$(SEAL)/static-libstdc++: $(call seal_object,programs/host)
	$(call say,LD) $(CXX) -static-libstdc++ -o $@ $<

$(SEAL)/plugin.so: $(call seal_object,subjects/plugin)
	$(call say,LD) $(CXX) -shared -o $@ $<

$(SEAL)/sealing-shared: $(call objects,Documentation/examples/sealing.c) \
		$(O)/libmark.so
	$(link)
$(SEAL)/sealing-shared: private LDLIBS := -Wl,-rpath,'$$ORIGIN/../..'

$(SEAL)/churn: $(call seal_object,subjects/churn)
	$(link)
$(SEAL)/churn-sealing $(SEAL)/churn-static: $(call seal_object,subjects/churn) \
		$(O)/libmark.a
	$(link) -u mark_seal
$(SEAL)/churn-static: private LDLIBS := -static

SEAL_LINKED := $(addprefix $(SEAL)/,partial application application_cxx)

selftests/seal: $(SEAL_LINKED)
$(SEAL)/partial: $(call seal_object,subjects/partial)
$(SEAL)/application: $(call objects,Documentation/examples/application.c)
$(SEAL)/application_cxx: $(call objects,Documentation/examples/application_cxx.cpp)
$(SEAL)/application_cxx: private override CC = $(CXX)
$(SEAL_LINKED): $(O)/libmark-malloc.so $(O)/libmark.so
	$(link)
$(SEAL_LINKED): private LDLIBS := -Wl,-rpath,'$$ORIGIN/../..'
