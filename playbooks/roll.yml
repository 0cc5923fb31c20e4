---
- name: Drain nodes, change them, wait for them and uncordon them
  hosts: targets
  tasks:
    - name: Rewrite the kubelet's config
      kw_kubeadm: "{{ step.kubeadm }}"
      when: step.kubeadm is defined

    - name: Drain the node
      kw_drain: "{{ step.drain }}"
      delegate_to: "{{ step.delegate }}"
      when: step.drain is defined

    - name: Change the node, and uncordon it if that fails
      block:
        - name: Configure the runtime
          kw_configure: "{{ step.configure }}"
          when: step.configure is defined

        - name: Replace the runtime
          kw_replace_runtime: "{{ step.replace_runtime }}"
          when: step.replace_runtime is defined

        - name: Restart the kubelet
          kw_kubelet: "{{ step.kubelet }}"
          when: step.kubelet is defined
      rescue:
        - name: Uncordon the node
          kw_wait_node:
            node: "{{ step.wait_node.node }}"
            ready: false
          delegate_to: "{{ step.delegate }}"
          when: step.drain is defined and step.wait_node is defined

        - name: Stop here
          ansible.builtin.fail:
            msg: the node could not be changed

    - name: Run the command
      kw_command: "{{ step.command }}"
      when: step.command is defined

    - name: Reboot
      kw_reboot: "{{ step.reboot }}"
      when: step.reboot is defined

    - name: Wait for the kubelet
      kw_wait_kubelet: "{{ step.wait_kubelet }}"
      when: step.wait_kubelet is defined

    - name: Wait for the control plane
      kw_wait_control_plane: "{{ step.wait_control_plane }}"
      when: step.wait_control_plane is defined

    - name: Wait for the node, and uncordon it
      kw_wait_node: "{{ step.wait_node }}"
      delegate_to: "{{ step.delegate }}"
      when: step.wait_node is defined

    - name: Record the change as done
      kw_update_state: "{{ step.update_state }}"
      when: step.update_state is defined

    - name: Record how far the roll is
      kw_maintained: "{{ step.maintained }}"
      when: step.maintained is defined
