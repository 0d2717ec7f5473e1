#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# JUnit XML and SARIF, as other projects' readers take them.
# Runs on: host asan

# shellcheck source=selftests/markctl/common.sh
. "${0%/*}/common.sh"

# junit JQ_FILTER [OPTION...]: on the list of test cases that junitparser reads.
junit() {
	markctl show run --format junit "${@:2}" >run.xml
	"$here/read_junit.py" run.xml | jq -cr "$1"
}

# sarif JQ_FILTER [OPTION...]: on the run, once go-sarif has taken every key of it.
sarif() {
	[[ -x ../read_sarif ]] ||
		GO111MODULE=off GOPATH=/usr/share/gocode GOCACHE=$PWD/cache \
			go build -o ../read_sarif "$here/read_sarif.go"
	markctl show run --format sarif "${@:2}" | ../read_sarif | jq -cr ".runs[0] | $1"
}

clean='.processes[0].events = []'
places='[.results[].locations[0].physicalLocation | "\(.artifactLocation.uri):\(.region.startLine)"]'

test_junit_has_a_failure_for_each_site() {
	craft_run
	assert_equal "$(junit '.[] | "\(.result) \(.type) \(.file):\(.line) \(.name)"')" \
		'failure alloc src/arm.cpp:42 alloc at std::basic_string<...>::basic_string < Arm::update < loop < main
failure fault src/log.c:17 fault at log_state < loop < main
failure alloc src/log.c:17 alloc at strdup < log_state < loop < main
failure alloc src/arm.cpp:47 alloc at [free] < Arm::update < loop < main'
	assert_match "$(junit '.[0].message')" '^arm.cpp:42 in Arm::update: 200 allocations'
	assert_match "$(junit '.[0].text')" 'from  loop \(main.cpp:80\)'
}

test_names_are_unique() {
	craft_run '.frames.unrolled.line = 43'
	assert_equal "$(junit 'map(.name) | [length, (unique | length)]')" '[5,5]'
	assert_equal "$(sarif '[.results[].partialFingerprints[]] | unique | length')" 5
}

test_clean_run_passes() {
	craft_run "$clean"
	assert_equal "$(junit 'map([.name, .result])')" '[["no finding","passed"]]'
	assert_equal "$(sarif '[.invocations[0].executionSuccessful, (.results | length)]')" '[true,0]'
}

# no_pass JQ_FILTER RULE: a run with no finding, so changed, is an error in both.
no_pass() {
	craft_run "$clean | $1"
	assert_equal "$(junit 'map([.result, .type])')" "[[\"error\",\"$2\"]]"
	assert_equal "$(sarif '[.invocations[0].executionSuccessful, .results[].ruleId]')" "[false,\"$2\"]"
}

test_run_that_was_not_checked_is_no_pass() {
	no_pass '.refusals = ["app is static"] | .processes = []' not-checked
	no_pass '.processes[0].sealed = false' not-checked
	no_pass '.doubts = ["it has a heap of its own"]' not-checked
	no_pass '.signal = 11' command
	no_pass '.exit_code = 1' command
	craft_profile <<<'cpu 1 thread=1' && mv profile run
	assert_equal "$(junit '.[].message')" 'not checked: a profile has no verdict'
}

test_dropped_events_fail() {
	craft_run "$clean | .processes[0].dropped.fault = 9"
	assert_equal "$(junit '.[] | "\(.result): \(.message)"')" \
		'failure: dropped, as the record was full: 9 page faults'
}

test_missed_deadlines_are_findings() {
	craft_loops "$clean"
	assert_match "$(junit '.[0] | "\(.result) \(.type) \(.line) \(.message)"')" \
		'^failure deadline 29 "servo" .* missed its deadline of 1,000 us in 3 of 1,500 cycles. Priority inversion: '
	assert_equal "$(sarif '.results[0] | [.ruleId, (.locations, .relatedLocations |
		.[0].physicalLocation.region.startLine)]')" '["deadline",29,50]'
	craft_loops "$clean | .loops[0].kept = []"
	assert_equal "$(junit 'map([.name, .line])')" '[["deadline of \"servo\"","83"]]'
}

test_paths_start_at_the_source_tree() {
	mkdir -p 'my tree/.git' 'my tree/build'
	ln -s 'my tree' link
	craft_run ".frames[] |= if .file | tostring | startswith(\"src\") then
		.file = \"$PWD/my tree/build/../\" + .file else . end |
		.frames.log.file = \"$PWD/my tree2/log.c\""
	assert_equal "$(sarif "$places" --source-root link)" \
		'["src/arm.cpp:42","src/main.cpp:80","src/main.cpp:80","src/arm.cpp:47"]'
	assert_equal "$(sarif "${places}[0]")" 'my%20tree/src/arm.cpp:42'
	assert_equal "$(sarif "${places}[0]" --source-root /elsewhere)" "file://$PWD/my%20tree/src/arm.cpp:42"
	cd 'my tree/build'
	assert_equal "$(markctl show ../../run --format sarif | jq -r ".runs[0] | ${places}[0]")" src/arm.cpp:42
}

test_result_without_a_line_has_its_binary() {
	craft_run 'del(.frames[].file)'
	assert_equal "$(sarif "${places}[0]" --source-root /opt)" 'libarm.so.1.2:null'
}

test_names_stay_text() {
	craft_hostile_loops
	[[ $(junit 'map(.message) | add') == *"$harmless"* ]]
	[[ $(sarif '[.results[].message.text] | add') == *"$harmless"* ]]
	refute_match "$(sarif '[.. | .uri? | strings] | add')" '[^-A-Za-z0-9%/:._~]'
	craft_run '.frames.update.function = "f{0}[here](x)"'
	assert_match "$(sarif '.results[0].message.text')" 'in f\{\{0\}\}\\\[here\\\]\(x\):'
}

test_event_is_refused() {
	craft_run
	run 125 markctl show run --format sarif --event fault
	assert_equal "$stderr" 'markctl: --format sarif has every kind of finding: leave out --event'
}

tap_main "$@"
