---
- name: Stage a release
  hosts: targets
  tasks:
    - name: Send the binaries
      kw_receive:
        files: "{{ step.uploads }}"

    - name: Ask them about the config
      kw_ask: "{{ step.ask }}"
      when: step.ask is defined
