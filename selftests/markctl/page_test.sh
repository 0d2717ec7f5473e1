#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The HTML report, in headless Chromium.
# Runs on: host

# shellcheck source=selftests/markctl/common.sh
. "${0%/*}/common.sh"

# browse FILE STEP...: sets $stdout.
browse() {
	markctl show "$1" --format html >page.html
	run 0 "$here/browser.py" page.html "${@:2}"
}

# texts SELECTOR: a step that prints those elements.
texts() {
	echo "print every('$1').map(it => it.textContent.trim()).join('|')"
}

overflows='print document.documentElement.scrollWidth > document.documentElement.clientWidth'

test_page_has_the_whole_run() {
	local place='(it => Math.round(it.offsetLeft / it.parentNode.offsetWidth * 2750 - 150))'

	craft_loops
	TZ=JST-9 browse run "$(texts h1)" "$(texts 'nav a')" "$(texts '.overrun h3')" \
		'print every(".overrun h3, .story").slice(0, 2).map(it => it.textContent).join(": ")' \
		"$(texts '.overrun:first-of-type .track > p b')" \
		"print every('.lane .missed, .marks .deadline').slice(0, 2).map(it => Math.abs($place(it) - 1000) < 5)" \
		"$(texts '.histogram dd')" 'print every(".plot i.missed").reduce((sum, it) => sum + parseInt(it.title), 0)' \
		'click every(".part summary")[0]' "$(texts '.part[open] .own')" "$(texts '.finding[open] .own')" \
		'click box("loop")' 'print shown("Arm::update")' 'print /in JST/.test(every("footer")[0].textContent)'
	assert_equal "$stdout" "LATE 6 missed deadlines, 203 allocations, 200 frees and 16 page faults after the seal
Missed deadlines|Findings|Loops|Flame graph of samples|Notes
Priority inversion|Preempted|Long computation
$(query run '.loops[0].kept[0].summary')
cycle|servo|logger|camera|CPU 0|CPU 1
true,true
10 us|31 us|42 us|89 us|2,210 us|2,500 us
6
publish main.cpp:29|flush_log log.c:50
Arm::update arm.cpp:42
78
true"
}

test_timeline_zooms_and_gives_details() {
	local zoom='print Math.round(every(".tracks")[0].offsetWidth / every(".window")[0].offsetWidth)'
	local step='print (ticks => parseFloat(ticks[2].style.left) - parseFloat(ticks[1].style.left))(every(".marks b:not(.deadline b)")).toFixed(1)'

	craft_loops
	browse run 'hover every(".lane .preempted")[0]' 'print every("output")[0].value' "$step" \
		'click every("button")[1]' "$zoom" "$step" 'click every("button")[0]' "$zoom"
	assert_equal "$stdout" '2,100 us from +150 us: preempted by 104 "camera" (SCHED_FIFO 50), while at log.c:50 in flush_log
7.3
4
1.8
1'
}

test_long_list_hides_its_minor_parts() {
	local parts='print every(".overrun:first-of-type .part").filter(it => it.offsetHeight).length'

	craft_loops '.loops[0].kept[0].parts += [range(9) | tick]'
	browse run "$parts" "$(texts label)" 'click every("label")[0]' "$parts"
	assert_equal "$stdout" "4
show 11 parts of under 1%
15"
}

test_names_stay_text_and_fit_a_phone() {
	local paper='print getComputedStyle(document.body).backgroundColor.match(/\d+/)[0] > 128'

	hostile="</script></style><img src=x onerror='throw 1'><!--$(printf 'w%.0s' {1..200})$hostile"
	craft_hostile_loops
	browse run 'print every("details").map(it => it.open = true).length > 5' \
		'print [every("img").length, every("script").length]' \
		'print every(".command code, .track b, .stack li").filter(it => it.textContent.startsWith("</script>")).length > 40' \
		'window 360 800 dark' "$overflows" "$paper" 'window 1400 900 light' "$overflows" "$paper"
	assert_equal "$stdout" "true
0,2
true
false
false
false
true"
}

test_runs_with_no_overrun_or_loop_and_profiles() {
	browse "$here/fixtures/version-1.run" "$(texts 'h1 b, h2')"
	assert_equal "$stdout" "LATE|Findings|Flame graph of samples|Notes"
	craft_loops '.processes[0].events |= map(select(.phase)) | .loops[0] |= (.overruns = 0 | .kept[].overruns = 0)'
	browse run 'click every(".more summary")[0]' "$(texts 'h1 b, h2, .more[open] .cpu > p')"
	assert_equal "$stdout" "CLEAN|Loops|CPU 0|CPU 1|Notes"
	craft_run '.pin = true | .processes[0] |= (.hz = 0 | .events |= map(select(.phase or .event == "fault")))'
	browse run "$(texts 'h1 small, #flame')"
	assert_equal "$stdout" ", when run with markctl's --pin|Flame graph of page faults"
	craft_profile <<<"cpu 5 thread=7 address=0x1234"
	browse profile "$(texts 'h1 b, h2')" 'print shown("0x1234")'
	assert_equal "$stdout" "PROFILE|Flame graph of samples
100"
}

tap_main "$@"
