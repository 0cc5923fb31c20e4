"""Runs on a node: ten requests a second, and a line for each. `client.py service URL`, or `client.py api PREFIX`."""

import itertools
import json
import os
import ssl
import sys
import threading
import time
from urllib.request import Request, urlopen

kind, target = sys.argv[1:]
if kind == "api":
    context = ssl.create_default_context(cafile="/etc/kubernetes/pki/ca.crt")
    context.load_cert_chain("/var/admin.pem")


def ask(number):
    try:
        if kind == "api":
            body = json.dumps({"metadata": {"name": f"{target}-{number}"}}).encode()
            url = "https://lab-api:6443/api/v1/namespaces/default/configmaps"
            urlopen(Request(url, body, {"Content-Type": "application/json"}), timeout=3, context=context).close()
        else:
            urlopen(target, timeout=3).close()
        outcome = "ok"
    except OSError as error:
        outcome = str(error)
    os.write(1, f"{time.time()} {number} {outcome}\n".encode())


for number in itertools.count():
    threading.Thread(target=ask, args=(number,)).start()
    time.sleep(0.1 - time.time() % 0.1)
