# For `promtool test rules`: one healthy server, and one with every trouble.
rule_files: [../../examples/prometheus/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="openlore", instance="well"}', values: 1x20}
      - {series: 'up{job="openlore", instance="ill"}', values: 0x20}
      - {series: 'openlore_queued_commands{instance="well"}', values: 0x17 5 5 5}
      - {series: 'openlore_queued_commands{instance="ill"}', values: 5x20}
      - {series: 'openlore_worker_restarts_total{instance="well"}', values: 0+1x20}
      - {series: 'openlore_worker_restarts_total{instance="ill"}', values: 0+5x20}
      - {series: 'openlore_limits_hit_total{instance="well"}', values: 0+1x20}
      - {series: 'openlore_limits_hit_total{instance="ill"}', values: 0+60x20}
      - {series: 'openlore_command_duration_seconds_bucket{instance="well", le="1"}', values: 0+9x20}
      - {series: 'openlore_command_duration_seconds_bucket{instance="well", le="+Inf"}', values: 0+9x20}
      - {series: 'openlore_command_duration_seconds_bucket{instance="ill", le="1"}', values: 0+1x20}
      - {series: 'openlore_command_duration_seconds_bucket{instance="ill", le="5"}', values: 0+9x20}
      - {series: 'openlore_command_duration_seconds_bucket{instance="ill", le="+Inf"}', values: 0+9x20}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{instance="ill"}', value: 5}
