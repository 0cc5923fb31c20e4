---
- name: Encrypt Secrets at rest
  hosts: targets
  tasks:
    - name: Set the keys, or store Secrets anew
      kw_encryption: "{{ step.encryption }}"
