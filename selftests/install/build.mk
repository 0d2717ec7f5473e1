# SPDX-License-Identifier: GPL-2.0-only

selftests/install: $(O)/deb/built $(O)/dkms/built examples

# DKMS builds the packaged source, in a tree of our own, for both guest kernels.
$(O)/dkms/built: $(O)/deb/built
	$(call say,DKMS) rm -rf $(@D) && mkdir -p $(@D)/tree && \
	dpkg-deb -x $(O)/deb/markpool-dkms_*.deb $(@D) && \
	for kernel in 6.1 6.12; do \
		headers=$$(realpath "$$(tools/guest/kernel $$kernel)/build") && \
		env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin dkms build markpool/$(VERSION) \
			-k $${headers##*/linux-headers-} --kernelsourcedir "$$headers" \
			--dkmstree $(abspath $(@D))/tree \
			--sourcetree $(abspath $(@D))/usr/src >$(@D)/log 2>&1 || \
			{ cat $(@D)/log >&2; exit 1; }; \
	done && touch $@
