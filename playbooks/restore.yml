---
- name: Restore a cluster
  hosts: targets
  any_errors_fatal: true
  tasks:
    - name: Send the backup
      kw_receive:
        files: "{{ step.uploads }}"
    - name: Make etcd's new data
      kw_restore:
        unpack: "{{ step.unpack }}"
      when: step.unpack is defined
    - name: Stop the kubelet and the control plane
      kw_restore:
        stop: "{{ step.stop }}"
    - name: Put the data and files in place, and start
      kw_restore:
        put_back: "{{ step.put_back }}"
    - name: Wait for the control plane
      kw_settle: "{{ step.settle }}"
      when: step.settle is defined
