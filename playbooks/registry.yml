---
- name: Serve files from a registry
  hosts: targets
  tasks:
    - name: Make a folder that goes with the lock
      kw_registry_folder: "{{ step.registry_folder }}"

    - name: Send the registry and the files
      kw_upload: "{{ step.upload }}"

    - name: Start the registry
      kw_registry: "{{ step.registry }}"
