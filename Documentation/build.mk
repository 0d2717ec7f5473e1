# SPDX-License-Identifier: MIT
# make docs: the manual in $(O)/html, and the man pages in $(O)/man.

MAN_PAGES := $(patsubst Documentation/%.rst,$(O)/%, \
	$(wildcard Documentation/man/*.rst))

$(O)/man/%: Documentation/man/%.rst
	$(call say,MAN) /usr/bin/rst2man --strict $< $@

# kernel-doc warns on standard error alone, so any output there is a failure.
.PHONY: docs man
man: $(MAN_PAGES)

docs:
	@tools/setup docs
	@$(MAKE) man
	@linux=$$(tools/guest/kernel source) && \
	! { LINUX_SOURCE=$$linux srctree=$$linux /usr/bin/python3 -B -m sphinx \
		-q -E -W --keep-going -D version=$(VERSION) \
		-d $(O)/obj/doctrees Documentation $(O)/html 2>&1 || \
		echo "Sphinx failed"; } | grep .
	@echo "The manual is in $(O)/html/index.html"
