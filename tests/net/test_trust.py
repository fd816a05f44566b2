"""Which certificate authorities the client trusts."""

import shutil
import ssl
import subprocess
import sys

import pytest
from servers import ROBOTS, reply

from botstance.stance.capture import Failure


def test_an_unknown_authority_is_not_trusted(serve, fetch, tls):
    assert fetch(serve(reply(), tls=tls).url).failure is Failure.CERTIFICATE


@pytest.mark.skipif(sys.platform != "linux", reason="stands in for the system's file on Linux")
def test_the_system_is_asked_where_openssl_has_no_authorities(
    serve, fetch, tls, ca_file, monkeypatch, tmp_path
):
    for name in ("SSL_CERT_FILE", "SSL_CERT_DIR"):
        monkeypatch.setenv(name, str(tmp_path / "absent"))
    site = serve(reply(), tls=tls)
    assert fetch(site.url).failure is Failure.CERTIFICATE
    monkeypatch.setattr("truststore._openssl._CA_FILE_CANDIDATES", [ca_file])
    assert fetch(site.url).body == ROBOTS


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl is not installed")
def test_a_home_made_authority_is_trusted_by_either_setting(serve, fetch, monkeypatch, tmp_path):
    def certificate(name, *options):
        key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
        files = ["-keyout", f"{name}.key", "-out", f"{name}.pem", "-subj", f"/CN={name}"]
        command = ["openssl", "req", "-x509", *key, *files, *options]
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
        return tmp_path / f"{name}.pem"

    # It states no key usage, which the default context of Python 3.13 demands.
    authority = certificate("ca")
    signed = ["-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "subjectAltName=IP:127.0.0.1"]
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate("site", *signed), tmp_path / "site.key")
    site = serve(reply(), tls=tls)
    assert fetch(site.url, ca_file=authority).body == ROBOTS
    monkeypatch.setenv("SSL_CERT_FILE", str(authority))
    assert fetch(site.url).body == ROBOTS
