"""The known log formats: their names, their layouts and the parsers that read them."""

from botstance._util.wording import listed, shortened
from botstance.errors import InputError
from botstance.logs.reading.collector import RequestCounter
from botstance.logs.reading.delimited import DelimitedParser
from botstance.logs.reading.file_counts import lacks_agent
from botstance.logs.reading.haproxy import HaproxyParser
from botstance.logs.reading.json_logs import CaddyParser, JsonParser
from botstance.logs.reading.parser import LineParser
from botstance.logs.reading.templates import is_template, read_template
from botstance.logs.reading.w3c import CLOUDFRONT_FIELDS, IIS_FIELDS, W3cParser

FORMATS = (
    "combined",
    "vhost",
    "caddy",
    "json",
    "traefik",
    "cloudflare",
    "w3c",
    "cloudfront",
    "alb",
    "elb",
    "s3",
    "haproxy",
    "nginx-proxy-manager",
    "akamai",
    "aws-waf",
    "azure",
    "bunny",
    "fastly",
    "vercel",
)
_JSON_FORMATS = ("traefik", "cloudflare", "akamai", "aws-waf", "azure", "fastly", "vercel")

_COMMON = '$remote_user [$time_local] "$request" $status $body_bytes_sent'
_COMBINED = f'{_COMMON} "$http_referer" "$http_user_agent"'
_BALANCER = (
    "$time_iso8601 $balancer $remote_addr:$remote_port $backend $t1 $t2 $t3 $status"
    ' $backend_status $received $bytes_sent "$request" "$http_user_agent"'
)
_MANAGED = (
    '$status - $request_method $scheme $host "$request_uri" [Client $remote_addr]'
    " [Length $body_bytes_sent] [Gzip $ratio]"
)
_MANAGED_AGENT = '"$http_user_agent" "$http_referer"'
# No line fits two of these: an address or a host never runs past a space.
_TEMPLATES = (
    ("combined", f"$remote_addr - {_COMBINED}"),
    ("vhost", f"$host $remote_addr - {_COMBINED}"),
    # OpenLiteSpeed keeps the quotes round its format, and Jetty pads the user.
    ("combined", f'"$remote_addr - {_COMBINED}"'),
    ("vhost", f'"$host $remote_addr - {_COMBINED}"'),
    ("combined", "$remote_addr -  " + _COMBINED.replace("$remote_user", "$one_word ")),
    ("alb", f"$type {_BALANCER}"),
    ("elb", _BALANCER),
    (
        "s3",
        '$owner $bucket [$time_local] $remote_addr $who $id $operation $key "$request" $status'
        ' $error $bytes_sent $object $t1 $t2 "$http_referer" "$http_user_agent"',
    ),
    ("nginx-proxy-manager", f"[$time_local] {_MANAGED} {_MANAGED_AGENT}"),
    *(
        ("nginx-proxy-manager", f"[$time_local] {tried} {_MANAGED} [Sent-to $to] {_MANAGED_AGENT}")
        for tried in ("$cache $upstream", "$cache $upstream : $redirected")
    ),
)
# These fit more than their own lines, so they are tried only after all others, for each line.
_LOOSE_TEMPLATES = (
    # In the place of the identity, which nobody asks for, many log X-Forwarded-For.
    ("combined", "$remote_addr $xff " + _COMBINED.replace("$remote_user", "$one_word")),
    (
        "bunny",
        "$cache|$status|$msec|$bytes_sent|$zone|$remote_addr|$http_referer|$url|$edge"
        "|$http_user_agent|$id|$country",
    ),
)
_WITHOUT_AGENT = (
    ("common", f"$remote_addr - {_COMMON}"),
    ("common", f"$host $remote_addr - {_COMMON}"),
)


def parsers_for(
    log_format: str | None, counter: RequestCounter
) -> tuple[list[LineParser], list[LineParser]]:
    """The parsers that may be tried in any order, and those to try after them."""
    if log_format is not None and is_template(log_format):
        custom = DelimitedParser("custom", counter, read_template(log_format))
        if not custom.has_agent:
            raise InputError(f"the log format {lacks_agent('custom')}")
        return [custom], []

    def delimited(templates: tuple[tuple[str, str], ...]) -> list[LineParser]:
        return [DelimitedParser(name, counter, read_template(text)) for name, text in templates]

    exact = [
        *delimited(_TEMPLATES),
        HaproxyParser(counter),
        CaddyParser(counter),
        JsonParser(counter),
        W3cParser(counter, CLOUDFRONT_FIELDS),
        W3cParser(counter, IIS_FIELDS),
    ]
    loose = delimited(_LOOSE_TEMPLATES)
    if log_format is not None:
        name = _parser_name(log_format)
        names = (name, "json") if name == "bunny" else (name,)
        exact, loose = ([one for one in some if one.name in names] for some in (exact, loose))
    return exact, loose + delimited(_WITHOUT_AGENT)


def _parser_name(log_format: str) -> str:
    name = log_format.strip().lower()
    name = {"iis": "w3c", "vhost_combined": "vhost"}.get(name, name)
    if name not in FORMATS:
        raise InputError(
            f"unknown log format {shortened(log_format)!r}: use {listed(FORMATS, last='or')},"
            " or an nginx or Apache format string"
        )
    return "json" if name in _JSON_FORMATS else name
