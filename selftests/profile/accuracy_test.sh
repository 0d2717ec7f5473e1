#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Known splits of CPU time. The quick form runs the clock ten times as fast.
# Runs on: icount

# shellcheck source=selftests/profile/common.sh
. "${0%/*}/common.sh"

hz=$(scaled 10000 1000)

test_loop_at_the_sampling_rate_is_split_right_at_any_phase() {
	for phase in $(scaled "0 20 40 60 80" "10 50"); do
		MARK_PROFILE_HZ=0 periodic poll "$hz" "$phase" 8000
		fold_stacks mark.prof
		assert_share f g 25 2
	done
}

# At its real rate: a faster loop would magnify what each wake-up displaces.
test_loop_that_sleeps_is_split_right() {
	MARK_PROFILE_HZ=0 periodic sleep 1000 0 20000
	fold_stacks mark.prof
	assert_share f g 25 2
}

test_plugins_at_one_address_keep_their_names_and_the_rate_is_met() {
	MARK_PROFILE_HZ=10000 run 0 host "$plugins" 200
	assert_equal "${stdout#*$'\n'}" "${stdout%$'\n'*}"
	fold_stacks mark.prof
	assert_share alpha beta 50 2
	assert_match "$(markctl show mark.prof)" " (9[7-9]|10[0-2])[0-9]{2} Hz of 10000 asked, 0 dropped"
}

has_samples() {
	(($(<"$1/profile/samples") > 4000))
}

test_daemon_is_read_live_and_after_sigkill() {
	local pid directory live

	pid=$(MARK_PROFILE_HZ=10000 daemon)
	directory=$(grep -lx "$pid" /sys/kernel/markpool/*/pid)
	wait_until has_samples "${directory%/*}"
	kill -STOP "$pid"
	fold_stacks "$pid"
	live=$(samples .)
	kill -KILL "$pid"
	wait_until grep -qx 0 "${directory%/*}/alive"
	fold_stacks "$pid"
	((live > 4000 && $(samples .) >= live))
	assert_share heavy light 75 2
	assert_match "$(markctl show "$pid")" ", 0 dropped"
}

tap_main "$@"
