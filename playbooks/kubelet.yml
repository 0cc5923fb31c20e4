---
- name: Renew kubelets
  hosts: targets
  tasks:
    - name: Rewrite the kubelet's config
      kw_kubeadm: "{{ step.kubeadm }}"
      when: step.kubeadm is defined

    - name: Drain the node
      kw_drain: "{{ step.drain }}"
      delegate_to: "{{ step.via }}"
      when: step.drain is defined

    - name: Restart the kubelet, and let a node whose kubelet was put back take pods again
      block:
        - name: Configure the runtime
          kw_configure: "{{ step.configure }}"
          when: step.configure is defined

        - name: Restart the kubelet
          kw_kubelet: "{{ step.kubelet }}"
          when: step.kubelet is defined
      rescue:
        - name: Uncordon the node
          kw_gate:
            node: "{{ step.gate.node }}"
            ready: false
          delegate_to: "{{ step.via }}"

        - name: Stop here
          ansible.builtin.fail:
            msg: the kubelet did not come back

    - name: Wait for the control plane
      kw_settle: "{{ step.settle }}"
      when: step.settle is defined

    - name: Wait for the node, and uncordon it
      kw_gate: "{{ step.gate }}"
      delegate_to: "{{ step.via }}"
