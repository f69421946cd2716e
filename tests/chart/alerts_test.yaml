# For `promtool test rules`. Each alert fires for the node "bad", and not for "good".
rule_files: [../../deploy/helm/orphand/files/alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{node="bad",container="orphand"}', values: 0x30}
      - {series: 'up{node="good",container="orphand"}', values: 1x24 0x5}
      - {series: 'up{node="good",container="web"}', values: 0x30}
      - {series: 'orphand_map_entries{node="bad"}', values: 81x30}
      - {series: 'orphand_map_entries{node="good"}', values: 80x30}
      - {series: 'orphand_map_capacity{node="bad"}', values: 100x30}
      - {series: 'orphand_map_capacity{node="good"}', values: 100x30}
      - {series: 'orphand_lost_events_total{node="bad",cause="map_full"}', values: 0x10 3x19}
      - {series: 'orphand_lost_events_total{node="good",cause="map_full"}', values: 7x30}
      - {series: 'orphand_stuck_processes{node="bad"}', values: 1x30}
      - {series: 'orphand_stuck_processes{node="good"}', values: 0x24 1x5}
      - {series: 'orphand_history_write_errors_total{node="bad"}', values: 0+1x30}
      - {series: 'orphand_history_write_errors_total{node="good"}', values: 0x5 4x19 0x4}
      - {series: 'orphand_config_last_reload_successful{node="bad"}', values: 0x30}
      - {series: 'orphand_config_last_reload_successful{node="good"}', values: 0x20 1x9}
    alert_rule_test:
      - alertname: OrphandDown
        eval_time: 30m
        exp_alerts:
          - exp_labels: {node: bad, container: orphand, severity: warning}
            exp_annotations:
              summary: orphand on bad does not answer.
              description: Nothing is reaped there. Read its pod's log.
      - alertname: OrphandTableNearlyFull
        eval_time: 30m
        exp_alerts:
          - exp_labels: {node: bad, severity: warning}
            exp_annotations:
              summary: The process table on bad is over 80% full.
              description: What does not fit is not tracked. Raise max_processes.
      - alertname: OrphandLosingEvents
        eval_time: 30m
        exp_alerts:
          - exp_labels: {node: bad, cause: map_full, severity: warning}
            exp_annotations:
              summary: "orphand on bad lost events: map_full."
              description: The processes concerned are spared. Run orphanctl doctor.
      - alertname: OrphandProcessStuck
        eval_time: 30m
        exp_alerts:
          - exp_labels: {node: bad, severity: warning}
            exp_annotations:
              summary: A process on bad survives SIGKILL.
              description: Look for a frozen cgroup or a hung mount.
      - alertname: OrphandHistoryNotWritten
        eval_time: 30m
        exp_alerts:
          - exp_labels: {node: bad, severity: warning}
            exp_annotations:
              summary: orphand on bad cannot write its history.
              description: Make room in the state directory.
      - alertname: OrphandConfigRefused
        eval_time: 30m
        exp_alerts:
          - exp_labels: {node: bad, severity: warning}
            exp_annotations:
              summary: orphand on bad refused its new configuration.
              description: Its next start will fail. Run orphanctl status, which names the mistake.

  # Outside Kubernetes there is no label `node`.
  - interval: 1m
    input_series:
      - {series: 'orphand_mode{instance="bad:9753",mode="paused"}', values: 1x1500}
      - {series: 'orphand_mode{instance="good:9753",mode="paused"}', values: 0x1500}
      - {series: 'orphand_mode{instance="good:9753",mode="dry-run"}', values: 1x1500}
    alert_rule_test:
      - {alertname: OrphandLeftPaused, eval_time: 23h, exp_alerts: []}
      - alertname: OrphandLeftPaused
        eval_time: 25h
        exp_alerts:
          - exp_labels: {instance: "bad:9753", mode: paused, severity: info}
            exp_annotations:
              summary: orphand on bad:9753 has been paused for a day.
              description: Run orphanctl resume.
