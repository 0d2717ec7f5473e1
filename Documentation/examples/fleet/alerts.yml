# SPDX-License-Identifier: MIT
groups:
  - name: markpool
    rules:
      # The second half is for findings that came before the first scrape.
      - alert: RealTimeFinding
        expr: >
          increase(markpool_findings_total[10m]) > 0 or
          (markpool_findings_total > 0 unless markpool_findings_total offset 10m)
        annotations:
          summary: "{{ $labels.program }} has findings of the kind {{ $labels.kind }}"
      - alert: DeadlineMissed
        expr: >
          increase(markpool_deadline_misses_total[10m]) > 0 or
          (markpool_deadline_misses_total > 0 unless markpool_deadline_misses_total offset 10m)
        annotations:
          summary: "{{ $labels.thread }} of {{ $labels.program }} missed its deadline"
      - alert: DeadlineNear
        expr: >
          histogram_quantile(0.999, rate(markpool_cycle_duration_seconds_bucket[10m]))
          > 0.8 * markpool_deadline_seconds
        for: 10m
        annotations:
          summary: "{{ $labels.thread }} of {{ $labels.program }} is near its deadline"
      - alert: HeapNearlyFull
        expr: markpool_heap_peak_bytes > 0.9 * markpool_heap_limit_bytes
        annotations:
          summary: "{{ $labels.program }} has used over 90% of its heap"
      # Silence is no pass. Name here the service that must be checked.
      - alert: NotChecked
        expr: >
          markpool_checked == 0 or
          (up{job="node"} unless on (instance) markpool_checked{unit="controller.service"})
        for: 5m
        annotations:
          summary: "The real-time check on {{ $labels.instance }} is not running in full"
      - alert: MetricsStale
        expr: time() - node_textfile_mtime_seconds{file=~".*markpool.prom"} > 300
        annotations:
          summary: "markpool's metrics on {{ $labels.instance }} are not being written"
