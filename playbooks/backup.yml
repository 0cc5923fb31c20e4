---
- name: Back up
  hosts: targets
  tasks:
    - name: Take a snapshot and pack the files
      kw_backup: "{{ step.backup }}"
