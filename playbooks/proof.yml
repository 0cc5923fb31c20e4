---
- name: Prove the cluster
  hosts: targets
  tasks:
    - name: Wait for nodes and components  # noqa: run-once[task]
      kw_proof_pods: "{{ step.pods }}"
      delegate_to: "{{ step.via }}"
      run_once: true
      register: proof

    - name: Send traffic between pods
      when: step.traffic is defined
      block:
        - name: Answer in a pod
          kw_proof_traffic:
            node: "{{ step.traffic.node }}"
            port: "{{ step.pods.port }}"
            pods: "{{ proof.pods }}"

        - name: Reach a pod, a Service and the DNS
          kw_proof_traffic:
            node: "{{ step.traffic.node }}"
            port: "{{ step.pods.port }}"
            pods: "{{ proof.pods }}"
            send:
              service: "{{ proof.service }}"
              api: "{{ step.traffic.api }}"
              dns: "{{ step.traffic.dns }}"
              name: "{{ step.traffic.name }}"
      always:
        - name: Remove the pods  # noqa: run-once[task]
          kw_kubectl:
            commands: "{{ step.cleanup }}"
          delegate_to: "{{ step.via }}"
          run_once: true

    - name: Note the end
      kw_finish: "{{ step.finish }}"
