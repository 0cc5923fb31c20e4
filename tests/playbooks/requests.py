"""Certificate requests, as a kubelet makes them."""

from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding

from bootstrap.config.values import is_ip


def request_for(common_name, *names, critical=False):
    """PEM. A name is an address, a DNS name, or any of the library's own."""
    subject = x509.Name.from_rfc4514_string(f"CN={common_name},O=system:nodes")
    listed = [
        name if not isinstance(name, str) else x509.IPAddress(ip_address(name)) if is_ip(name) else x509.DNSName(name)
        for name in names
    ]
    builder = x509.CertificateSigningRequestBuilder().subject_name(subject)
    if listed:
        builder = builder.add_extension(x509.SubjectAlternativeName(listed), critical)
    return builder.sign(ec.generate_private_key(ec.SECP256R1()), SHA256()).public_bytes(Encoding.PEM)
