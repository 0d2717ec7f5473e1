# SPDX-License-Identifier: MIT
# make test, stress and lint. TESTS and FILES narrow them.

.PHONY: test stress test-arm64 lint format tidy-flags
test:
	@tools/setup test
	@tools/run-tests $(TESTS)

stress:
	@tools/setup test test-arm64
	@MARK_STRESS=1 tools/run-tests $(TESTS)

test-arm64:
	@tools/setup test-arm64
	@tools/run-tests --on arm64-guest $(TESTS)

lint:
	@tools/setup lint
	@tools/lint $(FILES)

format:
	@tools/lint --format $(FILES)

tidy-flags:
	$(info $(CPPFLAGS) -std=gnu11 $(MARKCTL_FLAGS))@:
