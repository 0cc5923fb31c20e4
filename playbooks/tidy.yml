---
- name: Tidy up
  hosts: targets
  tasks:
    - name: Remove what is no longer needed
      kw_finish: "{{ step.finish }}"
