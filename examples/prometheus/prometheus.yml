rule_files:
  - alerts.yml

scrape_configs:
  - job_name: openlore
    scrape_interval: 15s
    static_configs:
      # To scrape from another machine, set metrics_host in openlore.yml.
      - targets: ["127.0.0.1:3000"]
