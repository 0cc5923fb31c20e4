---
- name: Configure hosts
  hosts: targets
  tasks:
    - name: Write files and restart units
      kw_configure: "{{ step.configure }}"
