"""Runs in the site until its input ends: reads from an API server's etcd, and prints how long it could not."""

import select
import ssl
import sys
import time
from urllib.request import urlopen

URL = f"https://{sys.argv[1]}:6443/api/v1/namespaces/kube-public/configmaps/cluster-info"
tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
outages, answered, failing = [], time.monotonic(), False
while not select.select([sys.stdin], [], [], 0.5)[0]:
    try:
        urlopen(URL, timeout=2, context=tls).close()
    except OSError:
        failing = True
    else:
        outages += [time.monotonic() - answered] * failing
        answered, failing = time.monotonic(), False
print(*outages, *[time.monotonic() - answered] * failing)
