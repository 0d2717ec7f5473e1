#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Metrics and the manual's alerts, in promtool, node_exporter and Prometheus.
# Runs on: host

# shellcheck source=selftests/markctl/common.sh
. "${0%/*}/common.sh"

fleet=$top/Documentation/examples/fleet

free_address() {
	/usr/bin/python3 -c 'import socket
it = socket.create_server(("127.0.0.1", 0))
print("%s:%d" % it.getsockname())'
}

export_metrics() {
	markctl stat "$pid" --format prometheus >markpool.prom &&
		grep -q 'kind="alloc"} 5$' markpool.prom
}

# ask QUERY JQ_FILTER: of the first series. It fails if there is none.
ask() {
	promtool query instant -o json "http://$server" "$1" 2>/dev/null | jq -er ".[0] // null | $2"
}

test_alert_rules_fire_when_they_should() {
	cp "$fleet/alerts.yml" "$here/fixtures/alert_cases.yml" .
	promtool test rules alert_cases.yml
}

test_finding_reaches_prometheus_under_its_own_name() {
	local name=$'a"b\\c} 1\n#\xff' exporter server

	cp "$build/selftests/markctl/programs/service" "$name"
	markctl run --heap 4M --seal main -- "./$name" &
	pid=$!
	wait_until export_metrics
	promtool check metrics <markpool.prom

	exporter=$(free_address)
	prometheus-node-exporter --web.listen-address "$exporter" --collector.disable-defaults \
		--collector.textfile --collector.textfile.directory . &
	cat >prometheus.yml <<-EOF
		global: {scrape_interval: 200ms, evaluation_interval: 200ms}
		rule_files: [$fleet/alerts.yml]
		scrape_configs: [{job_name: node, static_configs: [{targets: ["$exporter"]}]}]
	EOF
	server=$(free_address)
	prometheus --web.listen-address "$server" --config.file prometheus.yml \
		--storage.tsdb.path data &
	wait_until ask 'ALERTS{alertname="RealTimeFinding", kind="alloc"}' .metric
	assert_equal "$(ask node_textfile_scrape_error '.value[1]')" 0
	assert_equal "$(ask 'markpool_findings_total > 0' '.metric.program, .value[1]')" \
		'a"b\c} 1\x0a#\xff
5'
	assert_equal "$(ask markpool_heap_limit_bytes '.value[1]')" 4194304
	# shellcheck disable=SC2046 # one id a word
	kill $(jobs -p)
	wait
}

tap_main "$@"
