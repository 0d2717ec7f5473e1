# SPDX-License-Identifier: GPL-2.0-only

obj-m := markpool.o

markpool-y += module/access.o
markpool-y += module/charge.o
markpool-y += module/cover.o
markpool-y += module/device.o
markpool-y += module/extents.o
markpool-y += module/main.o
markpool-y += module/mapping.o
markpool-y += module/pins.o
markpool-y += module/pool.o
markpool-y += module/pool_ioctl.o
markpool-y += module/process.o
markpool-y += module/process_seal.o
markpool-y += module/quota.o
markpool-y += module/shared_lock.o
markpool-y += module/sysfs.o
markpool-y += module/target.o
markpool-y += module/vma_snapshot.o

markpool-y += module/monitor/abort.o
markpool-y += module/monitor/buffer.o
markpool-y += module/monitor/holder.o
markpool-y += module/monitor/interrupts.o
markpool-y += module/monitor/lifecycle.o
markpool-y += module/monitor/members.o
markpool-y += module/monitor/monitor.o
markpool-y += module/monitor/recorder.o
markpool-y += module/monitor/scheduling.o
markpool-y += module/monitor/selector.o
markpool-y += module/monitor/sensing.o
markpool-y += module/monitor/sensors.o
markpool-y += module/monitor/tracepoints.o
markpool-y += module/monitor/track.o
markpool-y += module/monitor/view.o

markpool-y += module/profile/dead.o
markpool-y += module/profile/events.o
markpool-y += module/profile/fault_events.o
markpool-y += module/profile/ioctl.o
markpool-y += module/profile/lifetime.o
markpool-y += module/profile/objects.o
markpool-y += module/profile/profile.o
markpool-y += module/profile/record.o
markpool-y += module/profile/sampler.o
markpool-y += module/profile/sysfs.o
markpool-y += module/profile/threads.o
markpool-y += module/profile/touched.o
markpool-y += module/profile/watch.o
markpool-y += module/profile/watcher.o

# Each KUnit suite is a module of its own, which runs when it is loaded.
suites := $(basename $(notdir $(wildcard $(src)/module/tests/*_kunit.c)))
ifeq ($(CONFIG_KUNIT),y)
obj-m += $(suites:%=module/tests/%.o)
endif

# Only the guests of the tests have this one, which makes an interrupt take long.
ifdef MARKPOOL_FOR_GUEST
obj-m += module/tests/slow_interrupt.o
endif

ccflags-y := -I$(src) -I$(src)/uapi -I$(obj)
# The call tree uses the compiler's atomics, which must not call into libgcc.
ccflags-$(CONFIG_ARM64) += -mno-outline-atomics

# If module/probes/NAME.c compiles, probes.h defines MARKPOOL_HAVE_NAME.
probes := $(sort $(wildcard $(src)/module/probes/*.c))

quiet_cmd_probe = PROBE   $@
      cmd_probe = for probe in $(probes); do \
	if $(CC) $(c_flags) -Werror -fsyntax-only $$probe 2>/dev/null; then \
		echo "$(pound)define MARKPOOL_HAVE_$$(basename $$probe .c | \
			tr a-z A-Z)"; \
	fi; done >$@

$(obj)/probes.h: $(probes) $(objtree)/include/generated/autoconf.h FORCE
	$(call if_changed,probe)

$(addprefix $(obj)/,$(markpool-y) $(suites:%=module/tests/%.o)): $(obj)/probes.h
targets += probes.h
