---
- name: Restart control planes
  hosts: targets
  tasks:
    - name: Restart the static pods
      kw_restart: "{{ step.restart }}"
