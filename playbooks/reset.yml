---
- name: Reset hosts
  hosts: targets
  tasks:
    - name: Undo what was done
      kw_reset: "{{ step.reset }}"
