---
- name: Approve the kubelets' serving certificates
  hosts: targets
  tasks:
    - name: Set up the approval
      kw_approver: "{{ step.approver }}"
