#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The flame graph, under a mouse and a keyboard in headless Chromium.
# Runs on: host

# shellcheck source=selftests/markctl/common.sh
. "${0%/*}/common.sh"

# browse EVENT STEP...: sets $stdout. Widths are percentages of the picture's.
browse() {
	markctl show run --format svg --event "$1" >flame.svg
	run 0 "$here/browser.py" flame.svg "${@:2}"
}

test_zoom_and_search() {
	local widths='print ["main", "loop", "Arm::update", "log_state"].map(shown)'
	local matched='print [element("matched").textContent, document.querySelectorAll(".found").length]'

	craft_run
	browse cpu "$widths" \
		'hover box("Arm::update")' 'print element("details").textContent' \
		'click box("loop")' "$widths" 'click box("Arm::update")' "$widths" \
		'click element("reset")' "$widths" \
		'press /' 'type LOG_|memset' "$matched" \
		'click box("loop")' 'press Escape' "$matched" "$widths" \
		'click element("search")' 'type 6+0x' "$matched" 'type (' "$matched"
	assert_equal "$stdout" "100,90,70,10
Arm::update · 700 samples, 70.00% · libarm.so.1.2
100,100,78,0
100,100,100,0
100,90,70,10
30.0% matched,4
,0
100,90,70,10
100.0% matched,1
0.0% matched,0"
}

test_names_stay_text_and_inside_their_frames() {
	local spills='print [...document.querySelectorAll("#frames g")].filter(it =>
		it.children[2].getBBox().width > it.children[1].getBBox().width).length'

	craft_hostile_run
	browse alloc 'print element("title").textContent' \
		'print document.querySelectorAll("parsererror, i").length' "$spills" \
		'click box("[other-thread]")' 'click element("reset")' "$spills"
	assert_equal "$stdout" "$harmless
0
0
0"
}

test_event_that_never_came_is_an_empty_graph() {
	craft_run '.processes[0].events = []'
	browse fault 'press /' 'type x' 'print element("matched").textContent'
	assert_equal "$stdout" "0.0% matched"
	assert_match "$(<flame.svg)" "0 page faults, 0 dropped"
}

tap_main "$@"
