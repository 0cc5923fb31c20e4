---
- name: Load images
  hosts: targets
  tasks:
    - name: Send the images
      kw_receive:
        files: "{{ step.uploads }}"
      when: step.uploads is defined

    - name: Put them in the runtime
      kw_images: "{{ step.images }}"

    - name: Ask the control plane's programs about their flags
      kw_ask: "{{ step.ask }}"
      when: step.ask is defined
