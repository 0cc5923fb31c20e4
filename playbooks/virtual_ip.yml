---
- name: Hold the virtual IP
  hosts: targets
  tasks:
    - name: Set up kube-vip
      kw_virtual_ip: "{{ step.virtual_ip }}"
