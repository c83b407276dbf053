# Alerts for Holdfast; see docs/monitoring.md. Series need the labels namespace and pod.
#
# Standbys export zeros, and so does a new leader until it has seen every node. So gauges take the
# maximum over masters, and slow alerts take it over time too, lest a change of leader reset them.
# Shares of the nodes count the workers; "or 0 *" keeps the floor in force when there are none.
groups:
  - name: holdfast-objectives
    rules:
      # A new master removes keys before its first scrape, which increase() misses. So the whole
      # counter of a young one counts.
      - alert: HoldfastManyKeysRemoved
        expr: |
          sum by (namespace) (
            (
              holdfast_master_removals_total{reason=~"InputChanged|ConfigChanged"}
              and on (namespace, pod) (time() - process_start_time_seconds < 900)
            )
            or increase(holdfast_master_removals_total{reason=~"InputChanged|ConfigChanged"}[15m])
          )
          > clamp_min(0.5 * (count by (namespace) (nfd_worker_build_info) or 0 * count by (namespace) (holdfast_master_leader)), 2.5)
        labels:
          severity: critical
        annotations:
          summary: Holdfast removed many keys from Nodes.
          description: >-
            Holdfast in {{ $labels.namespace }} removed {{ printf "%.0f" $value }} keys in 15 minutes. Unless that was
            meant, roll back the last change of version, config or rules at once: a valid change is not held.
            "Removed keys" in the master's log names them.

      - alert: HoldfastKeysExpired
        expr: |
          sum by (namespace) (
            (
              holdfast_master_removals_total{reason="GraceExpired"}
              and on (namespace, pod) (time() - process_start_time_seconds < 900)
            )
            or increase(holdfast_master_removals_total{reason="GraceExpired"}[15m])
          ) > 0
        labels:
          severity: info
        annotations:
          summary: Holdfast removed keys whose input did not come back.
          description: >-
            The grace of {{ printf "%.0f" $value }} keys held by Holdfast in {{ $labels.namespace }} ran out. Unless that
            was meant, restore the rule, NodeFeature or feature file. The Nodes' Held and GraceExpired Events name it.

      # Prometheus 3 stores le="1" as "1.0".
      - alert: HoldfastLabelsSlow
        expr: |
          1 - sum by (namespace) (rate(holdfast_master_report_to_label_seconds_bucket{le=~"1|1.0"}[10m]))
            / sum by (namespace) (rate(holdfast_master_report_to_label_seconds_count[10m])) > 0.01
          and sum by (namespace) (increase(holdfast_master_report_to_label_seconds_count[10m])) >= 10
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Changed reports are slow to reach Nodes.
          description: >-
            {{ $value | humanizePercentage }} of changed reports in {{ $labels.namespace }} take over a second to reach
            their Node. Check the latency of the API server and its Node webhooks, the master's CPU, and slow rules.

      - alert: HoldfastNodeWritesFailing
        expr: max by (namespace) (max_over_time(holdfast_master_failing_nodes[2m])) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Holdfast cannot write to some Nodes.
          description: >-
            Writes by Holdfast in {{ $labels.namespace }} to {{ $value }} Nodes fail. Their UpdateFailed Events have the API
            server's answer: mend the webhook, policy or RBAC that refuses, or roll back if this followed an upgrade.

      - alert: HoldfastNoMasterCanWrite
        expr: max by (namespace) (holdfast_master_leader * holdfast_master_ready) == 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: No Holdfast master is both leading and ready.
          description: >-
            No master in {{ $labels.namespace }} can write. Labels stay, but new Nodes get none. Read the body of each
            master's /readyz, and see who holds the Lease nfd-master.nfd.kubernetes.io.

      # A master that has just gone counts as one that cannot write.
      - alert: HoldfastMasterOftenUnavailable
        expr: |
          sum_over_time((
            max by (namespace) (
              holdfast_master_leader * holdfast_master_ready or 0 * last_over_time(holdfast_master_leader[5m])
            ) == bool 0
          )[3h:1m]) > 10
        labels:
          severity: warning
        annotations:
          summary: Holdfast's masters are using up their error budget.
          description: >-
            No master in {{ $labels.namespace }} could write for {{ $value }} minutes of the last 3 hours; 99.9% allows 43 a
            month. Look for restarts, such as for lack of memory, and for a lost Lease in the masters' logs.

      # Only Holdfast's workers have this metric, so an NFD in another namespace is left alone.
      - alert: HoldfastMasterMissing
        expr: count by (namespace) (holdfast_worker_dropped_labels) unless count by (namespace) (holdfast_master_leader)
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: Holdfast has workers but no master.
          description: >-
            No master in {{ $labels.namespace }} is scraped. Labels stay, but new Nodes get none. Check the master's
            Deployment and pods, and that Prometheus can reach them.

      - alert: HoldfastAbsent
        expr: absent(holdfast_master_leader) and absent(holdfast_worker_dropped_labels)
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: Prometheus sees no Holdfast at all.
          description: >-
            No master or worker is scraped in any namespace, so no other Holdfast alert can fire. Check that the pods
            run, that Prometheus selects their PodMonitor, and that no network policy is in its way.

      - alert: HoldfastHoldTooOld
        expr: max by (namespace, reason) (max_over_time(holdfast_master_oldest_hold_seconds{reason!="Protected"}[5m])) > 3600
        labels:
          severity: warning
        annotations:
          summary: Keys have been held for over an hour, and may be out of date.
          description: >-
            Holdfast in {{ $labels.namespace }} has held keys for {{ $value | humanizeDuration }} because of
            {{ $labels.reason }}. Find the Nodes by their nfd.node.kubernetes.io/holds annotation, then bring the input
            back or release the keys.

  - name: holdfast-rollback
    rules:
      # The default removalGrace is 5 minutes, so these two cannot wait long.
      - alert: HoldfastUnexplainedKeys
        expr: max by (namespace) (holdfast_master_held_nodes{reason="Unexplained"}) > 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: Nodes have keys that Holdfast cannot account for, and will remove.
          description: >-
            {{ $value }} Nodes have keys that no input of Holdfast in {{ $labels.namespace }} explains. Roll back or stop
            the master before the time in their nfd.node.kubernetes.io/holds annotation.

      - alert: HoldfastInputDeleted
        expr: |
          max by (namespace, reason) (holdfast_master_held_nodes{reason=~"RuleDeleted|NodeFeatureDeleted|FeatureFileVanished"})
          > on (namespace) group_left ()
          clamp_min(0.05 * (count by (namespace) (nfd_worker_build_info) or 0 * count by (namespace) (holdfast_master_leader)), 2)
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: Many Nodes will lose the keys of a deleted input.
          description: >-
            Holdfast in {{ $labels.namespace }} holds keys on {{ $value }} Nodes because of {{ $labels.reason }}. Unless that
            was meant, restore the input before the time in their nfd.node.kubernetes.io/holds annotation.

      # A healthy rollout holds many nodes too, but none for long.
      - alert: HoldfastManyNodesHeld
        expr: |
          max by (namespace, reason) (
            max_over_time(holdfast_master_held_nodes{reason=~"InputUnknown|ReportMissing|ReportFromOtherBoot"}[2m])
            and max_over_time(holdfast_master_oldest_hold_seconds[2m]) > 300
          )
          > on (namespace) group_left ()
          clamp_min(0.05 * (count by (namespace) (nfd_worker_build_info) or 0 * count by (namespace) (holdfast_master_leader)), 2)
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Many workers cannot read their host, or do not publish.
          description: >-
            Holdfast in {{ $labels.namespace }} holds keys on {{ $value }} Nodes because of {{ $labels.reason }}. If the
            workers were just changed, roll them back. Otherwise check their pods, host mounts and /readyz.

      - alert: HoldfastKeysKeepBeingUndone
        expr: sum by (namespace) (increase(holdfast_master_repairs_total[10m])) > 0
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: Something keeps changing Holdfast's keys.
          description: >-
            Holdfast in {{ $labels.namespace }} restored {{ printf "%.0f" $value }} keys in 10 minutes. Find the other
            writer, often a second NFD, in the audit log or the managedFields of a Node with Restored Events, and stop it.

  - name: holdfast-inputs
    rules:
      - alert: HoldfastInvalidRules
        expr: max by (namespace) (holdfast_master_invalid_rules) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Rules or groups are invalid.
          description: >-
            Holdfast in {{ $labels.namespace }} cannot run {{ $value }} rules or groups. Their earlier keys are held, and new
            Nodes get none. Mend the field that "kubectl describe nodefeaturerules,nodefeaturegroups -A" names.

      # Among thousands of workers, one always has a passing fault. So the same must have had it 30 minutes ago.
      - alert: HoldfastInputsUnreadable
        expr: |
          count by (namespace) (
            count by (namespace, pod) (holdfast_worker_unreadable_inputs and holdfast_worker_unreadable_inputs offset 30m)
          )
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Workers cannot read a feature or file.
          description: >-
            {{ $value }} workers in {{ $labels.namespace }} cannot read an input, so its labels no longer follow the host.
            Query holdfast_worker_unreadable_inputs for the pods and inputs; their logs give the cause.

      # The master holds nothing for a report that is merely out of date, so only this shows it.
      - alert: HoldfastWorkersCannotPublish
        expr: |
          count by (namespace) (
            increase(holdfast_worker_report_write_failures_total[10m]) >= 3
            unless increase(holdfast_worker_report_writes_total[10m]) > 0
          )
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Workers cannot write their NodeFeature.
          description: >-
            {{ $value }} workers in {{ $labels.namespace }} keep failing to publish, so their Nodes' labels may be out of
            date. The body of a worker's /readyz has the API server's answer: check RBAC and admission policies.

      - alert: HoldfastGCFailing
        expr: sum by (namespace) (increase(nfd_gc_object_delete_failures_total[15m])) > 0
        for: 1h
        labels:
          severity: info
        annotations:
          summary: Objects of departed nodes cannot be deleted.
          description: >-
            Deletions by gc in {{ $labels.namespace }} keep failing. No label is affected. Its log has the API server's
            answer: check RBAC and admission policies.

      - alert: HoldfastTopologyStale
        expr: |
          count by (namespace) (
            increase(nfd_topology_updater_scan_errors_total[5m]) + increase(holdfast_topology_updater_write_failures_total[5m]) >= 3
          )
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Topology updaters cannot scan or publish.
          description: >-
            {{ $value }} topology updaters in {{ $labels.namespace }} keep failing, so the scheduler may be placing pods by
            NUMA zones that are out of date. Their logs give the cause.
