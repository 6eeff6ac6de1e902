# Prometheus rules. They expect the console's /metrics to be scraped by a job named sononode.
groups:
  - name: sononode
    rules:
      - alert: SononodeDown
        expr: up{job="sononode"} == 0
        for: 2m
        labels: { severity: critical }
        annotations: { summary: "The console doesn't answer, so nothing is known of the node." }
      - alert: SononodeDatabaseDown
        expr: sononode_database_up == 0
        for: 1m
        labels: { severity: critical }
        annotations: { summary: "The database doesn't answer, and images are being refused." }
      - alert: SononodePartMissing
        expr: sononode_processes == 0
        for: 2m
        labels: { severity: critical }
        annotations: { summary: "No process has the duty to {{ $labels.duty }}: see the log." }
      - alert: SononodeDiskFull
        expr: sononode_disk_free_bytes <= sononode_disk_reserve_bytes
        labels: { severity: critical }
        annotations: { summary: "The disk is at its watermark, and images are being refused." }
      - alert: SononodeDiskFilling
        expr: predict_linear(sononode_disk_free_bytes[2d], 7 * 86400) < sononode_disk_reserve_bytes
        for: 6h
        labels: { severity: warning }
        annotations: { summary: "The disk will be full within a week: check what retention keeps." }
      - alert: SononodeQueueLate
        expr: sononode_queue_wait_seconds > 900
        for: 5m
        labels: { severity: warning }
        annotations: { summary: "A job in the queue {{ $labels.queue }} has waited over 15 minutes." }
      - alert: SononodeDestinationAway
        expr: sononode_outbox_age_seconds > 1800
        labels: { severity: warning }
        annotations: { summary: "Results have waited half an hour for {{ $labels.destination }}: run sononode check." }
      - alert: SononodeDeliveryParked
        expr: sononode_parked_objects > 0
        labels: { severity: warning }
        annotations: { summary: "{{ $labels.destination }} refused objects: run sononode studies --state parked." }
      - alert: SononodeStudyHeld
        expr: sononode_studies{state="held"} > 0
        for: 15m
        labels: { severity: warning }
        annotations: { summary: "A study waits for an administrator: run sononode studies --state held." }
      - alert: SononodeStudyFailed
        expr: sononode_studies_failed_last_day > 0
        labels: { severity: warning }
        annotations: { summary: "A study has ended without results: run sononode studies --state failed." }
      - alert: SononodeImagesInTrouble
        expr: sononode_images_last_hour{state=~"failed|conflict"} > 0
        labels: { severity: info }
        annotations: { summary: "Images ended as {{ $labels.state }}: run sononode audit query --outcome failure." }
      - alert: SononodeAuditNotForwarded
        expr: min_over_time(sononode_audit_events_unforwarded[30m]) > 100
        labels: { severity: warning }
        annotations: { summary: "The audit repository isn't taking events." }
