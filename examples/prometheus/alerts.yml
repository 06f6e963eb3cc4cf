groups:
  - name: openlore
    rules:
      - alert: OpenLoreDown
        expr: up{job="openlore"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The server does not answer.
      - alert: OpenLoreCommandsQueue
        expr: openlore_queued_commands > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Commands wait for workers. Add cores or raise limits.workers.
      - alert: OpenLoreSlowCommands
        expr: >-
          histogram_quantile(0.5,
            sum by (instance, le) (rate(openlore_command_duration_seconds_bucket[5m]))) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Half of all commands take over a second.
      - alert: OpenLoreWorkersDie
        expr: increase(openlore_worker_restarts_total[10m]) > 20
        labels: {severity: warning}
        annotations:
          summary: Workers keep crashing or being killed. See the log.
      - alert: OpenLoreLimitHit
        expr: rate(openlore_limits_hit_total[5m]) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Clients keep hitting limits.{{ $labels.limit }}.
