---
- name: Give kubelets new client certificates
  hosts: targets
  tasks:
    - name: Sign a certificate
      kw_reissue:
        issue: "{{ step.issue }}"
      delegate_to: "{{ step.via }}"
      register: signed
    - name: Put it in place, and restart the kubelet
      kw_reissue:
        pem: "{{ signed.pem }}"
