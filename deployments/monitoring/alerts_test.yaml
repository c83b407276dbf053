# Cases for promtool test rules. Each case lists every alert that has
# fired so far, so it also shows that the others stayed quiet.
rule_files: [alerts.yaml]
evaluation_interval: 1m

tests:
  - name: a change of leader, with a standby and a protected hold
    interval: 1m
    input_series:
      - {series: 'holdfast_master_leader{namespace="a",pod="old"}', values: 1x30 stale}
      - {series: 'holdfast_master_ready{namespace="a",pod="old"}', values: 1x30 stale}
      - {series: 'holdfast_master_leader{namespace="a",pod="next"}', values: 0x32 1x60}
      - {series: 'holdfast_master_ready{namespace="a",pod="next"}', values: 1x93}
      - {series: 'holdfast_master_leader{namespace="a",pod="standby"}', values: _x31 0x60}
      - {series: 'holdfast_master_ready{namespace="a",pod="standby"}', values: _x31 0 1x60}
      - {series: 'holdfast_master_failing_nodes{namespace="a",pod="next"}', values: 0x32 4x5 0x50}
      - {series: 'holdfast_master_held_nodes{namespace="a",pod="next",reason="Protected"}', values: 0x32 500x60}
      - {series: 'holdfast_master_oldest_hold_seconds{namespace="a",pod="next",reason="Protected"}', values: 0x32 90000+60x60}
    promql_expr_test:
      - eval_time: 90m
        expr: &fired group by (alertname, namespace, reason) (last_over_time(ALERTS{alertstate="firing"}[1d]))

  - name: a rollout, in which no hold lasts and no fault stays with one worker
    interval: 1m
    input_series:
      - &leader {series: 'holdfast_master_leader{namespace="a",pod="m"}', values: 1x120}
      - &ready {series: 'holdfast_master_ready{namespace="a",pod="m"}', values: 1x120}
      - {series: 'holdfast_master_held_nodes{namespace="a",pod="m",reason="ReportMissing"}', values: 500x60}
      - {series: 'holdfast_master_oldest_hold_seconds{namespace="a",pod="m",reason="ReportMissing"}', values: 40x60}
      - {series: 'holdfast_master_held_nodes{namespace="a",pod="m",reason="FeatureFileVanished"}', values: 0 500 0 2x57}
      - {series: 'holdfast_master_held_nodes{namespace="a",pod="m",reason="Unexplained"}', values: 0 1 0x58}
      - {series: 'holdfast_worker_unreadable_inputs{namespace="a",pod="w1",input="pci.device"}', values: 1x25 stale}
      - {series: 'holdfast_worker_unreadable_inputs{namespace="a",pod="w2",input="pci.device"}', values: _x25 1x25 stale}
      - {series: 'holdfast_worker_report_write_failures_total{namespace="a",pod="w1"}', values: 0+1x60}
      - {series: 'holdfast_worker_report_writes_total{namespace="a",pod="w1"}', values: 0+1x60}
      - {series: 'holdfast_worker_report_write_failures_total{namespace="a",pod="w2"}', values: 0x5 9x55}
    promql_expr_test:
      - {eval_time: 60m, expr: *fired}

  - name: faults that pass
    interval: 1m
    input_series:
      - *leader
      - *ready
      - {series: 'holdfast_master_repairs_total{namespace="a",pod="m"}', values: 0x5 5000x85}
      - {series: 'holdfast_master_invalid_rules{namespace="a",pod="m"}', values: 1x10 0x80}
      - {series: 'holdfast_master_oldest_hold_seconds{namespace="a",pod="m",reason="RuleFailed"}', values: 0+60x59 0x30}
      - {series: 'nfd_gc_object_delete_failures_total{namespace="a",pod="gc"}', values: 0+1x10 10x80}
    promql_expr_test:
      - {eval_time: 90m, expr: *fired}

  - name: faults that stay, each with one alert for any number of pods
    interval: 1m
    input_series:
      - *leader
      - *ready
      - {series: 'holdfast_master_repairs_total{namespace="a",pod="m"}', values: 0+1x90}
      - {series: 'holdfast_master_invalid_rules{namespace="a",pod="m"}', values: 1x90}
      - {series: 'holdfast_master_invalid_rules{namespace="a",pod="standby"}', values: 1x90}
      - {series: 'holdfast_worker_unreadable_inputs{namespace="a",pod="w1",input="pci.device"}', values: 1x90}
      - {series: 'holdfast_worker_unreadable_inputs{namespace="a",pod="w1",input="usb.device"}', values: 1x90}
      - {series: 'holdfast_worker_unreadable_inputs{namespace="a",pod="w2",input="pci.device"}', values: 1x90}
      - {series: 'holdfast_worker_report_write_failures_total{namespace="a",pod="w1"}', values: 0+3x90}
      - {series: 'holdfast_worker_report_writes_total{namespace="a",pod="w1"}', values: 1x90}
      - {series: 'nfd_gc_object_delete_failures_total{namespace="a",pod="gc"}', values: 0+1x90}
    promql_expr_test:
      - eval_time: 90m
        expr: *fired
        exp_samples:
          - {labels: '{alertname="HoldfastKeysKeepBeingUndone",namespace="a"}', value: 1}
          - {labels: '{alertname="HoldfastInvalidRules",namespace="a"}', value: 1}
          - {labels: '{alertname="HoldfastInputsUnreadable",namespace="a"}', value: 1}
          - {labels: '{alertname="HoldfastWorkersCannotPublish",namespace="a"}', value: 1}
          - {labels: '{alertname="HoldfastGCFailing",namespace="a"}', value: 1}
    alert_rule_test:
      - eval_time: 90m
        alertname: HoldfastInputsUnreadable
        exp_alerts:
          - exp_labels: {namespace: a, severity: warning}
            exp_annotations:
              summary: Workers cannot read a feature or file.
              description: >-
                2 workers in a cannot read an input, so its labels no longer follow the host.
                Query holdfast_worker_unreadable_inputs for the pods and inputs; their logs give the cause.

  - name: removals, also those before a master's first scrape
    interval: 1m
    input_series:
      - {series: 'holdfast_master_leader{namespace="running",pod="m"}', values: 1x40}
      - {series: 'holdfast_master_ready{namespace="running",pod="m"}', values: 1x40}
      - {series: 'process_start_time_seconds{namespace="running",pod="m"}', values: -9000x40}
      - {series: 'holdfast_master_removals_total{namespace="running",pod="m",reason="InputChanged"}', values: 7x30 5007x9}
      - {series: 'holdfast_master_removals_total{namespace="running",pod="m",reason="GraceExpired"}', values: 0x30 1x9}
      - {series: 'holdfast_master_leader{namespace="upgraded",pod="m"}', values: _x30 1x10}
      - {series: 'holdfast_master_ready{namespace="upgraded",pod="m"}', values: _x30 1x10}
      - {series: 'process_start_time_seconds{namespace="upgraded",pod="m"}', values: _x30 1790x10}
      - {series: 'holdfast_master_removals_total{namespace="upgraded",pod="m",reason="ConfigChanged"}', values: _x30 5000x10}
      - {series: 'holdfast_master_removals_total{namespace="upgraded",pod="m",reason="GraceExpired"}', values: _x30 1x10}
      # Prometheus meets an old master for the first time, and a person releases keys.
      - {series: 'holdfast_master_leader{namespace="old",pod="m"}', values: _x30 1x10}
      - {series: 'holdfast_master_ready{namespace="old",pod="m"}', values: _x30 1x10}
      - {series: 'process_start_time_seconds{namespace="old",pod="m"}', values: _x30 -9000x10}
      - {series: 'holdfast_master_removals_total{namespace="old",pod="m",reason="InputChanged"}', values: _x30 5000x10}
      - {series: 'holdfast_master_removals_total{namespace="old",pod="m",reason="Released"}', values: _x30 0+500x10}
    promql_expr_test:
      - eval_time: 35m
        expr: *fired
        exp_samples:
          - {labels: '{alertname="HoldfastManyKeysRemoved",namespace="running"}', value: 1}
          - {labels: '{alertname="HoldfastManyKeysRemoved",namespace="upgraded"}', value: 1}
          - {labels: '{alertname="HoldfastKeysExpired",namespace="running"}', value: 1}
          - {labels: '{alertname="HoldfastKeysExpired",namespace="upgraded"}', value: 1}

  - name: removals count against the number of nodes
    interval: 1m
    input_series:
      - *leader
      - *ready
      - {series: 'holdfast_master_removals_total{namespace="a",pod="m",reason="InputChanged"}', values: 0x20 3x20 11x10}
      - {series: 'nfd_worker_build_info{namespace="a",pod="w1"}', values: 1x60}
      - {series: 'nfd_worker_build_info{namespace="a",pod="w2"}', values: 1x60}
      - {series: 'nfd_worker_build_info{namespace="a",pod="w3"}', values: 1x60}
      - {series: 'nfd_worker_build_info{namespace="a",pod="w4"}', values: 1x60}
      - {series: 'nfd_worker_build_info{namespace="a",pod="w5"}', values: 1x60}
      - {series: 'nfd_worker_build_info{namespace="a",pod="w6"}', values: 1x60}
      - {series: 'nfd_worker_build_info{namespace="a",pod="w7"}', values: 1x60}
      - {series: 'nfd_worker_build_info{namespace="a",pod="w8"}', values: 1x60}
    promql_expr_test:
      - {eval_time: 40m, expr: *fired}
      - eval_time: 45m
        expr: *fired
        exp_samples:
          - {labels: '{alertname="HoldfastManyKeysRemoved",namespace="a"}', value: 1}

  - name: latency, under either spelling of the bucket
    interval: 1m
    input_series:
      - *leader
      - *ready
      - {series: 'holdfast_master_report_to_label_seconds_count{namespace="v2",pod="m"}', values: 0+1000x40}
      - {series: 'holdfast_master_report_to_label_seconds_bucket{namespace="v2",pod="m",le="1"}', values: 0+980x40}
      - {series: 'holdfast_master_report_to_label_seconds_bucket{namespace="v2",pod="m",le="15"}', values: 0+1000x40}
      - {series: 'holdfast_master_report_to_label_seconds_count{namespace="v3",pod="m"}', values: 0+1000x40}
      - {series: 'holdfast_master_report_to_label_seconds_bucket{namespace="v3",pod="m",le="1.0"}', values: 0+980x40}
      - {series: 'holdfast_master_report_to_label_seconds_count{namespace="within",pod="m"}', values: 0+1000x40}
      - {series: 'holdfast_master_report_to_label_seconds_bucket{namespace="within",pod="m",le="1"}', values: 0+995x40}
      - {series: 'holdfast_master_report_to_label_seconds_count{namespace="burst",pod="m"}', values: 0x5 5000x35}
      - {series: 'holdfast_master_report_to_label_seconds_bucket{namespace="burst",pod="m",le="1"}', values: 0x5 100x35}
      - {series: 'holdfast_master_report_to_label_seconds_count{namespace="idle",pod="m"}', values: 0x5 1x5 2x5 3x5 4x5 5x10}
      - {series: 'holdfast_master_report_to_label_seconds_bucket{namespace="idle",pod="m",le="1"}', values: 0x40}
    promql_expr_test:
      - eval_time: 40m
        expr: *fired
        exp_samples:
          - {labels: '{alertname="HoldfastLabelsSlow",namespace="v2"}', value: 1}
          - {labels: '{alertname="HoldfastLabelsSlow",namespace="v3"}', value: 1}

  - name: a change of leader does not reset an alert
    interval: 1m
    input_series:
      - *leader
      - *ready
      - {series: 'holdfast_master_failing_nodes{namespace="a",pod="old"}', values: 3x8 stale}
      - {series: 'holdfast_master_failing_nodes{namespace="a",pod="m"}', values: 0x9 3x10}
      - {series: 'holdfast_master_oldest_hold_seconds{namespace="a",pod="old",reason="RuleFailed"}', values: 3700+60x8 stale}
      - {series: 'holdfast_master_oldest_hold_seconds{namespace="a",pod="m",reason="RuleFailed"}', values: 0x9 4300+60x10}
    promql_expr_test:
      - eval_time: 9m
        expr: &firing group by (alertname, namespace, reason) (ALERTS{alertstate="firing"})
        exp_samples:
          - {labels: '{alertname="HoldfastHoldTooOld",namespace="a",reason="RuleFailed"}', value: 1}
      - eval_time: 15m
        expr: *fired
        exp_samples:
          - {labels: '{alertname="HoldfastHoldTooOld",namespace="a",reason="RuleFailed"}', value: 1}
          - {labels: '{alertname="HoldfastNodeWritesFailing",namespace="a"}', value: 1}

  - name: a bad upgrade, told within the default grace
    interval: 1m
    input_series:
      - *leader
      - *ready
      - {series: 'holdfast_master_held_nodes{namespace="a",pod="m",reason="Unexplained"}', values: 1x4 0x10}
      - {series: 'holdfast_master_held_nodes{namespace="a",pod="standby",reason="Unexplained"}', values: 0x15}
      - {series: 'holdfast_master_held_nodes{namespace="a",pod="m",reason="RuleDeleted"}', values: 200x4 0x10}
      - {series: 'holdfast_master_held_nodes{namespace="a",pod="m",reason="InputUnknown"}', values: 0+50x15}
      - {series: 'holdfast_master_oldest_hold_seconds{namespace="a",pod="m",reason="InputUnknown"}', values: 0+60x15}
      - {series: 'holdfast_master_held_nodes{namespace="a",pod="m",reason="ReportMissing"}', values: 2x15}
      - {series: 'holdfast_master_oldest_hold_seconds{namespace="a",pod="m",reason="ReportMissing"}', values: 0+60x15}
    promql_expr_test:
      - eval_time: 1m
        expr: *fired
        exp_samples:
          - {labels: '{alertname="HoldfastUnexplainedKeys",namespace="a"}', value: 1}
          - {labels: '{alertname="HoldfastInputDeleted",namespace="a",reason="RuleDeleted"}', value: 1}
      - eval_time: 15m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="HoldfastManyNodesHeld",namespace="a",reason="InputUnknown"}', value: 1}

  - name: a healthy installation hides no other's outage
    interval: 1m
    input_series:
      - *leader
      - *ready
      - {series: 'holdfast_worker_dropped_labels{namespace="a",pod="w"}', values: 0x10}
      - {series: 'holdfast_master_leader{namespace="unready",pod="m"}', values: 1x10}
      - {series: 'holdfast_master_ready{namespace="unready",pod="m"}', values: 0x10}
      - {series: 'holdfast_master_leader{namespace="unready",pod="standby"}', values: 0x10}
      - {series: 'holdfast_master_ready{namespace="unready",pod="standby"}', values: 1x10}
      - {series: 'holdfast_worker_dropped_labels{namespace="gone",pod="w"}', values: 0x10}
      - {series: 'nfd_worker_build_info{namespace="nfd",pod="w"}', values: 1x10}
    promql_expr_test:
      - {eval_time: 4m, expr: *fired}
      - eval_time: 5m
        expr: *fired
        exp_samples:
          - {labels: '{alertname="HoldfastNoMasterCanWrite",namespace="unready"}', value: 1}
          - {labels: '{alertname="HoldfastMasterMissing",namespace="gone"}', value: 1}

  - name: a master that keeps crashing, but never for long
    interval: 1m
    input_series:
      - {series: 'holdfast_master_leader{namespace="a",pod="m"}', values: &crashing 1 stale _x2 1 stale _x2 1 stale _x2 1 stale _x2 1}
      - {series: 'holdfast_master_ready{namespace="a",pod="m"}', values: *crashing}
      - {series: 'holdfast_worker_dropped_labels{namespace="a",pod="w"}', values: 0x20}
    promql_expr_test:
      - {eval_time: 12m, expr: *fired}
      - eval_time: 16m
        expr: *fired
        exp_samples:
          - {labels: '{alertname="HoldfastMasterOftenUnavailable",namespace="a"}', value: 1}

  - name: only workers are left
    interval: 1m
    input_series:
      - {series: 'holdfast_worker_dropped_labels{namespace="a",pod="w"}', values: 0x20}
    promql_expr_test:
      - eval_time: 20m
        expr: *fired
        exp_samples:
          - {labels: '{alertname="HoldfastMasterMissing",namespace="a"}', value: 1}

  - name: nothing is scraped
    interval: 1m
    promql_expr_test:
      - {eval_time: 9m, expr: *fired}
      - eval_time: 10m
        expr: *fired
        exp_samples:
          - {labels: '{alertname="HoldfastAbsent"}', value: 1}

  - name: one updater's kubelet restarts, and another's stays away
    interval: 1m
    input_series:
      - {series: 'holdfast_master_leader{namespace="a",pod="m"}', values: 1x30}
      - {series: 'holdfast_master_ready{namespace="a",pod="m"}', values: 1x30}
      - {series: 'nfd_topology_updater_scan_errors_total{namespace="a",pod="brief"}', values: 0 8x29}
      - {series: 'holdfast_topology_updater_write_failures_total{namespace="a",pod="brief"}', values: 0x30}
      - {series: 'nfd_topology_updater_scan_errors_total{namespace="a",pod="lasting"}', values: 0x10 3+3x19}
      - {series: 'holdfast_topology_updater_write_failures_total{namespace="a",pod="lasting"}', values: 0x30}
    promql_expr_test:
      - {eval_time: 20m, expr: *fired}
      - eval_time: 30m
        expr: *fired
        exp_samples:
          - {labels: '{alertname="HoldfastTopologyStale",namespace="a"}', value: 1}
