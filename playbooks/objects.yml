---
- name: Change objects in the cluster
  hosts: targets
  tasks:
    - name: Apply through the API
      kw_kubectl:
        commands: "{{ step.commands }}"
      delegate_to: "{{ step.via }}"
