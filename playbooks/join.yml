---
- name: Join hosts
  hosts: targets
  tasks:
    - name: Make a join token  # noqa: run-once[task]
      kw_invite: "{{ step.invite }}"
      delegate_to: "{{ step.via }}"
      run_once: true

    - name: Run kubeadm join
      kw_kubeadm: "{{ step.kubeadm }}"

    - name: Wait for the control plane
      kw_settle: "{{ step.settle }}"
      when: step.settle is defined
