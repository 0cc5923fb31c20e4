---
- name: Reconfigure a kubelet
  hosts: targets
  tasks:
    - name: Edit the kubelet's files
      kw_reconfigure_kubelet: "{{ step.edit }}"

    - name: Restart the kubelet, and leave no note of a change that was put back
      block:
        - name: Restart the kubelet
          kw_kubelet: "{{ step.kubelet }}"
      rescue:
        - name: Drop the notes
          kw_notes: "{{ step.undone }}"

        - name: Stop here
          ansible.builtin.fail:
            msg: the kubelet did not come back

    - name: Wait for the control plane
      kw_settle: "{{ step.settle }}"
      when: step.settle is defined

    - name: Wait for the node
      kw_gate: "{{ step.gate }}"
      delegate_to: "{{ step.via }}"

    - name: Note it as done
      kw_notes: "{{ step.notes }}"
