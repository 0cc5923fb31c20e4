---
- name: Schedule backups
  hosts: targets
  tasks:
    - name: Set the timer up and take a backup, or remove the timer
      kw_backup_schedule: "{{ step.backup_schedule }}"
