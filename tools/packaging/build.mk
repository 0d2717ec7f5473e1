# SPDX-License-Identifier: MIT
# make install, install-module, uninstall, uninstall-module and deb.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share

PACKAGING := tools/packaging
relative = $(shell realpath -ms --relative-to='$(2)' '$(1)')
LIBDIR_FROM_BINDIR := $(call relative,$(LIBDIR),$(BINDIR))
INCLUDEDIR_FROM_LIBDIR = $(call relative,$(INCLUDEDIR),$(LIBDIR))
LIBRARIES := libmark libmark-malloc libmark-profile libmark-run

# The path from markctl to its libraries is compiled in. This file changes only
# when that path does, and so rebuilds markctl then.
$(call objects,tools/markctl/launch/environment.c): $(O)/gen/libdir
$(O)/gen/libdir: FORCE
	@mkdir -p $(@D); echo '$(LIBDIR_FROM_BINDIR)' | cmp -s - $@ || \
		echo '$(LIBDIR_FROM_BINDIR)' >$@

# These have the version compiled in.
$(call objects,$(addprefix tools/markctl/,cmd/main.c report/page.c report/sarif.c)): Makefile

place = $(foreach name,DESTDIR PREFIX BINDIR LIBDIR INCLUDEDIR DATADIR VERSION \
	SOVERSION INCLUDEDIR_FROM_LIBDIR O LIBRARIES,$(name)='$($(name))') \
	$(PACKAGING)/place

.PHONY: install uninstall install-module uninstall-module install-dkms deb

# "make" builds all that is installed, or "sudo make install" would leave files
# in $(O) that only root can remove.
all: man

install: $(LIBRARIES:%=$(O)/%.so) $(O)/libmark.a $(O)/markctl man
	@$(place) install user_space

install-module: module
	@RELEASE=$(MODULE_RELEASE) $(place) install module

install-dkms:
	@$(place) install dkms

uninstall:
	@$(place) remove user_space

uninstall-module:
	@RELEASE=$(or $(MODULE_RELEASE),$(KVER)) $(place) remove module

deb:
	@tools/setup deb
	@$(MAKE) $(O)/deb/built

# Debian's tools want debian/ at the top of a tree, so they work on a copy.
DEB_TREE := $(O)/deb/markpool-$(VERSION)
DEB_INPUTS := Makefile Kbuild LICENSE common lib module uapi tools Documentation

$(O)/deb/built: $(shell find $(DEB_INPUTS) -type f)
	$(call say,DEB) rm -rf $(@D) && mkdir -p $(DEB_TREE) && \
	cp -r $(DEB_INPUTS) $(PACKAGING)/debian $(DEB_TREE) && \
	(cd $(DEB_TREE) && env -i PATH=/usr/bin:/bin DEB_BUILD_OPTIONS="$$DEB_BUILD_OPTIONS" \
		dpkg-buildpackage -b --no-sign) >$(@D)/log 2>&1 || \
		{ tail -n 40 $(@D)/log >&2; exit 1; }
	@rm -r $(DEB_TREE) && touch $@ && ls $(@D)/*.deb
