---
- name: Run kubeadm
  hosts: targets
  tasks:
    - name: Run kubeadm
      kw_kubeadm: "{{ step.kubeadm }}"

    - name: Wait for the control plane
      kw_settle: "{{ step.settle }}"
      when: step.settle is defined
