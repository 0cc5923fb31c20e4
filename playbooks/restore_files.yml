---
- name: Give new control planes what they need of a backup
  hosts: targets
  any_errors_fatal: true
  tasks:
    - name: Unpack the backup, and remove it whatever comes of that
      block:
        - name: Send the backup
          kw_upload: "{{ step.upload }}"

        - name: Make etcd's data
          kw_restore_etcd: "{{ step.restore_etcd }}"
          when: step.restore_etcd is defined

        - name: Put the keys, files and data in place
          kw_restore_files: "{{ step.restore_files }}"
      always:
        - name: Remove the backup
          kw_cleanup: "{{ step.cleanup }}"
