---
- name: Reconfigure
  hosts: targets
  # No host may drop its notes while the configuration is not stored.
  any_errors_fatal: true
  tasks:
    - name: Rewrite the control plane, and wait for it
      kw_reconfigure: "{{ step.control_plane }}"
      when: step.control_plane is defined

    - name: Reconfigure kube-proxy
      kw_reconfigure_proxy: "{{ step.proxy }}"
      when: step.proxy is defined

    - name: Store the configuration
      kw_phases: "{{ step.store }}"
      when: step.store is defined

    - name: Note it as done
      kw_notes: "{{ step.notes }}"
      when: step.notes is defined
