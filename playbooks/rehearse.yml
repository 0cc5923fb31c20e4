---
- name: Rehearse a change
  hosts: targets
  tasks:
    - name: Check for room, and make a folder that goes with the lock
      kw_rehearsal_folder: "{{ step.rehearsal_folder }}"

    - name: Rehearse, and remove the folder whatever comes of it
      block:
        # Ansible's own temporary files go in the folder too, so that a killed run leaves none.
        - name: Send the programs
          kw_upload: "{{ step.upload }}"
          environment:
            TMPDIR: "{{ step.rehearsal_folder.folder }}/inbox"
          vars:
            ansible_remote_tmp: "{{ step.rehearsal_folder.folder }}/inbox"

        - name: Run them in the sandbox
          kw_rehearse: "{{ step.rehearse }}"
          environment:
            TMPDIR: "{{ step.rehearsal_folder.folder }}/inbox"
      always:
        - name: Remove the folder
          kw_rehearsal_folder:
            folder: "{{ step.rehearsal_folder.folder }}"
