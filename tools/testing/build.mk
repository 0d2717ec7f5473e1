# SPDX-License-Identifier: MIT
# make test, stress and lint. TESTS and FILES narrow them.

.PHONY: test stress lint format tidy-flags
stress: export MARK_STRESS = 1
test stress:
	@tools/setup test
	@tools/run-tests $(TESTS)

lint:
	@tools/setup lint
	@tools/lint $(FILES)

format:
	@tools/lint --format $(FILES)

tidy-flags:
	$(info $(CPPFLAGS) -std=gnu11 $(MARKCTL_FLAGS))@:
