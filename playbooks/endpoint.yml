---
- name: Set the API endpoint
  hosts: targets
  tasks:
    - name: Start the node's HAProxy
      kw_configure: "{{ step.configure }}"
      when: step.configure is defined

    - name: Point the endpoint's name
      kw_endpoint: "{{ step.endpoint }}"
