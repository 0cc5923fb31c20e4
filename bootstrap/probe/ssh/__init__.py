"""SSH to the hosts: paramiko for reading, and the same logins handed to OpenSSH for Ansible."""
