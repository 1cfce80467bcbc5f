# Sample Prometheus rules, for a scrape job named "releve".
groups:
  - name: releve
    rules:
      - alert: ReleveDown
        expr: up{job="releve"} == 0
        for: 5m
        annotations:
          summary: Relève does not answer.
      - alert: ReleveLoopFailing
        expr: releve_loop_up == 0
        for: 10m
        annotations:
          summary: The loop {{ $labels.loop }} is stuck or keeps failing.
      - alert: ReleveQueueStalled
        expr: releve_queue_age_seconds{queue!="proposals"} > 3600
        annotations:
          summary: An item has waited for over an hour in {{ $labels.queue }}.
      - alert: ReleveKeyExpired
        expr: releve_keys_expired > 0
        annotations:
          summary: A key in use is past its date.
      - alert: ReleveKeyNearExpiry
        expr: releve_keys_expiring{within_days="7"} > 0
        annotations:
          summary: A key expires within a week and is not replaced yet.
      - alert: RelevePersonLate
        expr: releve_waits_late > 0 or releve_paused == 1
        for: 1d
        annotations:
          summary: Relève is waiting for a person.
      - alert: ReleveBackupOld
        expr: time() - releve_backup_timestamp_seconds > 2 * 86400
        annotations:
          summary: No scheduled backup has succeeded for two days.
      - alert: ReleveModelBudgetSpent
        expr: releve_model_cost_today_dollars >= releve_model_budget_dollars
        annotations:
          summary: The model's budget for today is spent.
