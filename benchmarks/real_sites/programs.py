"""Finding and running the programs, and writing their files."""

import subprocess
from pathlib import Path
from textwrap import dedent

import pytest
from web_servers import program, running

# PHP applications ping search engines, look for updates and send mail.
CALLS_OUT = "curl_exec,curl_multi_exec,fsockopen,pfsockopen,stream_socket_client,mail"


def installed(path, package):
    """The folder of a package that has no program."""
    return Path(path) if Path(path).exists() else pytest.skip(f"{package} is not installed")


def write_files(folder, files):
    for name, text in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(dedent(text).lstrip(), encoding="utf-8")


def output_of(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def php(folder):
    """The command for a PHP that cannot call out, and keeps its sessions in `folder`."""
    settings = f"disable_functions={CALLS_OUT}", "allow_url_fopen=0", f"session.save_path={folder}"
    return [program("php"), *(f"-d{setting}" for setting in settings)]


def run_php(folder, root, port):
    """PHP's own server. `folder`/router.php does what a web server's rewriting would."""
    address = f"127.0.0.1:{port}"
    return running([*php(folder), "-S", address, "-t", root, folder / "router.php"], port, folder)
