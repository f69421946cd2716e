# Prometheus rules for orphand. The chart's PrometheusRule holds these, and `rule_files` can too.
groups:
  - name: orphand
    rules:
      - alert: OrphandDown
        expr: up{container="orphand"} == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "orphand on {{ or $labels.node $labels.instance }} does not answer."
          description: Nothing is reaped there. Read its pod's log.
      - alert: OrphandTableNearlyFull
        expr: orphand_map_entries / orphand_map_capacity > 0.8
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The process table on {{ or $labels.node $labels.instance }} is over 80% full."
          description: What does not fit is not tracked. Raise max_processes.
      - alert: OrphandLosingEvents
        expr: increase(orphand_lost_events_total[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: "orphand on {{ or $labels.node $labels.instance }} lost events: {{ $labels.cause }}."
          description: The processes concerned are spared. Run orphanctl doctor.
      - alert: OrphandProcessStuck
        expr: orphand_stuck_processes > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "A process on {{ or $labels.node $labels.instance }} survives SIGKILL."
          description: Look for a frozen cgroup or a hung mount.
      - alert: OrphandHistoryNotWritten
        expr: increase(orphand_history_write_errors_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "orphand on {{ or $labels.node $labels.instance }} cannot write its history."
          description: Make room in the state directory.
      - alert: OrphandConfigRefused
        expr: orphand_config_last_reload_successful == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "orphand on {{ or $labels.node $labels.instance }} refused its new configuration."
          description: Its next start will fail. Run orphanctl status, which names the mistake.
      - alert: OrphandLeftPaused
        expr: orphand_mode{mode="paused"} == 1
        for: 1d
        labels: {severity: info}
        annotations:
          summary: "orphand on {{ or $labels.node $labels.instance }} has been paused for a day."
          description: Run orphanctl resume.
