# Prometheus alert rules, for a scrape job named upstander.
# Every gateway replica reports the whole installation, so the rules use max instead of sum.
groups:
  - name: upstander
    rules:
      - alert: UpstanderGatewayDown
        expr: absent(up{job="upstander"} == 1)
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: No gateway responds, so no upload is accepted.

      - alert: UpstanderStorageDown
        expr: min by (part) (upstander_part_up{part!="broker"}) == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "A gateway cannot reach the {{ $labels.part }}."

      - alert: UpstanderBrokerDown
        expr: min(upstander_part_up{part="broker"}) == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Redis is down. Processing continues, with a few seconds of extra latency.

      # The `queue` label names every required service, including cameras and recordings.
      - alert: UpstanderServiceDown
        expr: max by (queue) (upstander_workers) == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "No {{ $labels.queue }} worker is running."

      - alert: UpstanderFallingBehind
        expr: max by (queue) (upstander_queue_age_seconds{queue!="alerts"}) > 120
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The {{ $labels.queue }} service is over two minutes behind."

      - alert: UpstanderAlertsWaiting
        expr: max(upstander_queue_age_seconds{queue="alerts"}) > 60
        labels: { severity: critical }
        annotations:
          summary: An event has waited over a minute for its receiver.

      - alert: UpstanderAlertGivenUp
        expr: max(increase(upstander_deliveries_total{outcome="failed"}[1h])) > 0
        labels: { severity: critical }
        annotations:
          summary: An event could not be delivered. Fix its receiver, then redeliver it.

      - alert: UpstanderRefusingUploads
        expr: sum by (code) (increase(upstander_refusals_total{code=~"queue_full|disk_full|internal_error"}[10m])) > 0
        labels: { severity: critical }
        annotations:
          summary: "Requests are being rejected with {{ $labels.code }}."

      - alert: UpstanderAnalysesFailing
        expr: |
          max(increase(upstander_analyses_total{outcome="failed"}[30m]))
            > 0.2 * sum(max by (outcome) (increase(upstander_analyses_total[30m]))) + 2
        labels: { severity: warning }
        annotations:
          summary: More than 20% of the analyses fail.

      - alert: UpstanderCameraOffline
        expr: min by (camera) (upstander_camera_up) == 0
        labels: { severity: warning }
        annotations:
          summary: "The camera {{ $labels.camera }} sends no usable video."

      - alert: UpstanderCoverageDegraded
        expr: max(upstander_coverage_degraded) == 1
        labels: { severity: critical }
        annotations:
          summary: Some camera video is not being analysed, so a fight may be missed.
