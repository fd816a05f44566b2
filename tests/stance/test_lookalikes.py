import gzip
import io
import tarfile
import zipfile

import pytest

import botstance
from botstance.errors import InputError
from botstance.net.targets import read_targets
from botstance.stance.capture import Capture
from botstance.stance.outcome import read_capture
from botstance.stance.wrong_files import local_capture

RULES = "User-agent: *\nDisallow: /a\n"
TEMPLATES = [
    RULES + "{{- range .Pages }}\nDisallow: {{ .RelPermalink }}\n{{- end }}\n",
    "{% if live %}\n" + RULES + "{% endif %}\n",
    "User-agent: *\nDisallow: /{% if live %}a{% endif %}\n",
    "User-agent: {{ bot }}\nDisallow: /\n",
    "User-agent: *\nDisallow: ${CLOSED}\n",
    "<% if live? %>\n" + RULES + "<% end %>\n",
    RULES + "Sitemap: <%= root_url %>map.xml\n",
    "<?php header('Content-Type: text/plain'); ?>\n" + RULES,
    "@if (app()->isProduction())\n" + RULES + "@endif\n",
    "import type { MetadataRoute } from 'next'\n",
    "const body = `\n" + RULES + "`\n",
    "module.exports = { policies: [] }\n",
    "def robots(request):\n    return text\n",
    "kind: ConfigMap\ndata:\n  robots.txt: |\n    User-agent: *\n    Disallow: /a\n",
    "User-agent: *\nDisallow: $DISALLOW\n",
    "User-agent: *\nDisallow: %ROBOTS_DISALLOW%\n",
    RULES + '@await Html.PartialAsync("bots")\n',
    RULES + "[% INCLUDE bots %]\n",
]


def zipped():
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        archive.writestr("robots.txt", "\n" + RULES)
    return data.getvalue()


def tarred():
    with tarfile.open(fileobj=(data := io.BytesIO()), mode="w") as archive:
        archive.addfile(tarfile.TarInfo("robots.txt"))
    return data.getvalue()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("text", TEMPLATES)
def test_a_template_is_refused_with_advice(text, encoding):
    with pytest.raises(InputError, match=r"template or source code.*use the built file"):
        local_capture(text.replace("\n", "\r\n").encode(encoding))


@pytest.mark.parametrize(
    "line",
    [
        "Disallow: /*{{slug}}",
        "Disallow: *{{ picture }}*",
        "Disallow: /shop/${item}",
        "Disallow: /*<%",
        "Disallow: /b  # {% if %} is not used here",
        "# export default",
        "Sitemap: {{ origin }}/map.xml",
        "Clean-param: {{ref}} /",
    ],
)
def test_a_placeholder_that_changes_no_rule_is_no_template(line):
    body = f"{RULES}{line}\n".encode()
    assert local_capture(body, "robots.txt").body == body


@pytest.mark.parametrize(
    ("name", "body", "kind"),
    [
        ("a", b"botstance audit capture, format 1\n" + gzip.compress(b"{}"), "a saved audit"),
        ("a", zipped(), "an archive"),
        ("a", tarred(), "an archive"),
        ("a", gzip.compress(tarred()), "an archive"),
        ("robots.txt.gz", gzip.compress(RULES.encode()), "an archive"),
        ("a", b"WARC/1.1\r\n\r\n" + RULES.encode(), "a web archive"),
        ("a", b"PAR1\x15\n" + RULES.encode(), "a Parquet file"),
        ("a", b'{"schema_version":1,"outcome":"refused","reason":"HTTP 403"}\n', "JSON"),
        ("a", b'# Ours\ntraining = "refuse"\n', "a policy"),
        ("a", b'[tokens]\nCCBot = "refuse"\n', "a policy"),
        ("a", b'<?xml version="1.0"?>\n<urlset></urlset>', "a sitemap"),
        ("hosts.csv", b"example.com,1\n", "a .csv file"),
    ],
    ids=range(12),
)
def test_other_data_is_no_empty_file(name, body, kind):
    with pytest.raises(InputError, match=f"is {kind}"):
        local_capture(body, name)


def test_files_and_bytes_are_refused_but_a_served_template_is_read(tmp_path):
    body = TEMPLATES[1].encode()
    (path := tmp_path / "robots.txt").write_bytes(body)
    for target in (path, body):
        with pytest.raises(InputError, match="template"):
            read_targets([target])
        with pytest.raises(InputError, match="template"):
            botstance.fix(target, unsafe=True)
    assert not read_capture(Capture(body, status=200)).robots.allowed("/a", "GPTBot")


def test_binary_junk_after_the_rules_is_no_template():
    body = RULES.encode() + b"\0\x8f\n{{\x01\n"
    assert local_capture(body).body == body
