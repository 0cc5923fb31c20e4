# Removals that upstream's metric lists miss or misdate, and the replacements, which they never give.
# Without `removed`, the lists give the minor. `source` is a pull request of kubernetes/kubernetes, or a link.
scheduler_binding_duration_seconds:
  {removed: 1.21, replacement: scheduler_framework_extension_point_duration_seconds, source: 96447}
scheduler_scheduling_algorithm_preemption_evaluation_seconds:
  {removed: 1.21, replacement: scheduler_framework_extension_point_duration_seconds, source: 96447}
scheduler_volume_scheduling_duration_seconds: {removed: 1.23, source: 104518}
# The sources deprecate these two. A deprecated metric is hidden one minor after that takes effect.
etcd_object_counts: {removed: 1.23, replacement: apiserver_storage_objects, source: 99785}
apiserver_longrunning_gauge: {removed: 1.24, replacement: apiserver_longrunning_requests, source: 103799}
apiserver_flowcontrol_priority_level_seat_count_samples:
  {removed: 1.25, replacement: apiserver_flowcontrol_priority_level_seat_utilization, source: 110104}
apiserver_flowcontrol_priority_level_seat_count_watermarks: {removed: 1.25, source: 110104}
apiserver_flowcontrol_priority_level_request_count_samples:
  {removed: 1.25, replacement: apiserver_flowcontrol_priority_level_request_utilization, source: 110104}
apiserver_flowcontrol_priority_level_request_count_watermarks: {removed: 1.25, source: 110104}
apiserver_flowcontrol_read_vs_write_request_count_samples:
  {removed: 1.25, replacement: apiserver_flowcontrol_read_vs_write_current_requests, source: 110104}
apiserver_flowcontrol_read_vs_write_request_count_watermarks: {removed: 1.25, source: 110104}
etcd_db_total_size_in_bytes: {removed: 1.26, replacement: apiserver_storage_size_bytes, source: 113310}
node_collector_evictions_number: {replacement: node_collector_evictions_total, source: 115209}
scheduler_e2e_scheduling_duration_seconds: {replacement: scheduler_scheduling_attempt_duration_seconds, source: 115209}
scheduler_scheduler_goroutines: {replacement: scheduler_goroutines, source: 117727}
apiserver_request_body_sizes: {removed: 1.29, replacement: apiserver_request_body_size_bytes, source: 120503}
scheduler_pod_scheduling_duration_seconds: {replacement: scheduler_pod_scheduling_sli_duration_seconds, source: 128906}
scheduler_scheduler_cache_size: {removed: 1.34, replacement: scheduler_cache_size, source: 131425}
apiserver_encryption_config_controller_automatic_reload_success_total:
  {replacement: apiserver_encryption_config_controller_automatic_reloads_total, source: 132238}
apiserver_encryption_config_controller_automatic_reload_failures_total:
  {replacement: apiserver_encryption_config_controller_automatic_reloads_total, source: 132238}
kubelet_credential_provider_plugin_errors:
  replacement: kubelet_credential_provider_plugin_errors_total
  source: https://kubernetes.io/docs/reference/instrumentation/metrics/
etcd_bookmark_counts: {removed: 1.36, replacement: etcd_bookmark_total, source: 136483}
volume_operation_total_errors: {removed: 1.36, replacement: volume_operation_errors_total, source: 136399}
container_cpu_load_average_10s: {removed: 1.36, source: 134981}
container_cpu_load_d_average_10s: {removed: 1.36, source: 134981}
container_tasks_state: {removed: 1.37, source: 139870}
