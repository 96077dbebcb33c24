# Prometheus alert rules. Scrape /metrics as the job "hauberk", with a token that has the read role.
# Gateways that share a store each report the whole group's figures, hence max() before sum().
groups:
  - name: hauberk
    rules:
      - alert: HauberkDown
        expr: up{job="hauberk"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer, or cannot read its store."

      - alert: HauberkNextHopDown
        expr: hauberk_next_hop_up == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The next hop {{ $labels.address }} cannot be used."

      - alert: HauberkDefersMail
        expr: |
          sum(max by (channel) (rate(hauberk_outcomes_total{status="deferred"}[15m])))
            / sum(max by (channel, status) (rate(hauberk_outcomes_total[15m]))) > 0.1
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of messages are told to try again."

      - alert: HauberkCannotDeliver
        expr: max(hauberk_held_copies{state="failed"}) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} accepted copies have failed. See Quarantine, Awaiting delivery."

      - alert: HauberkFlagsMuchMore
        expr: |
          sum(rate(hauberk_messages_total{action!="deliver"}[1h])) / sum(rate(hauberk_messages_total[1h]))
            - sum(rate(hauberk_messages_total{action!="deliver"}[1d] offset 1h))
              / sum(rate(hauberk_messages_total[1d] offset 1h)) > 0.3
          and sum(increase(hauberk_messages_total[1h])) > 100
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "The share of flagged messages is 30 points above the last day's."

      - alert: HauberkSlow
        expr: histogram_quantile(0.99, sum by (le) (rate(hauberk_latency_seconds_bucket[10m]))) > 5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "One message in a hundred waits over five seconds for its reply."

      - alert: HauberkNeedsAttention
        expr: max by (key) (hauberk_alert) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The console's overview shows the alert {{ $labels.key }}."

      - alert: HauberkJobFailed
        expr: max(hauberk_last_job{state="failed"}) == 1
        labels: {severity: warning}
        annotations:
          summary: "The last job failed. The Hardening page says why."

      - alert: HauberkHardeningOverdue
        expr: time() - max(hauberk_hardening_next_run_timestamp_seconds) > 3600
        labels: {severity: warning}
        annotations:
          summary: "A scheduled hardening run is over an hour late."
