---
- name: Take a node out of the cluster
  hosts: targets
  tasks:
    - name: Drain the node
      kw_drain: "{{ step.drain }}"
      delegate_to: "{{ step.via }}"
      when: step.drain is defined

    - name: Remove its etcd member and Node
      kw_forget: "{{ step.forget }}"
      delegate_to: "{{ step.via }}"
