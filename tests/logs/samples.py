"""One request as each log format writes it, and a way to read it back."""

import json
from urllib.parse import quote, quote_plus

from botstance.logs.counts.requests import RequestCounter
from botstance.logs.reader import LogReader
from botstance.registry import load_registry

REGISTRY = load_registry()
BOT = "Mozilla/5.0 (compatible; GPTBot/1.2; +https://openai.com/gptbot)"
WHEN = 1741064767  # 2025-03-04 05:06:07 UTC
ISO = "2025-03-04T05:06:07"
CLF = "04/Mar/2025:07:06:07 +0200"
HOST, IP, TARGET = "example.com", "192.0.2.7", "/a?b=1"
REFERER = "https://chatgpt.com/"
TRUST = {"trusted": lambda address: address.startswith("10.")}


def combined(address=IP, request=f"GET {TARGET} HTTP/1.1", agent=BOT, extra="", time=CLF):
    return f'{address} - - [{time}] "{request}" 200 512 "-" "{agent}"{extra}\n'


def caddy(ts=WHEN + 0.5, **peer):
    request = {"method": "GET", "host": HOST, "uri": TARGET, "headers": {"User-Agent": [BOT]}}
    record = {"ts": ts} if ts else {}
    return json.dumps(record | {"request": request | peer, "status": 200, "size": 512})


def cloudflare(time):
    return json.dumps(
        {
            "ClientIP": IP,
            "ClientRequestHost": HOST,
            "ClientRequestMethod": "GET",
            "ClientRequestURI": TARGET,
            "ClientRequestUserAgent": BOT,
            "EdgeResponseBytes": 512,
            "EdgeResponseStatus": 200,
            "EdgeStartTimestamp": time,
        }
    )


def nginx_json(**time):
    request = {"remote_addr": IP, "host": HOST, "request": f"GET {TARGET} HTTP/2.0"}
    answer = {"status": "200", "body_bytes_sent": "512", "http_user_agent": BOT}
    return json.dumps(time | request | answer)


def cloudfront(agent, query="b=1"):
    return (
        f"2025-03-04\t05:06:07\tAMS1\t512\t{IP}\tGET\td1.cloudfront.net\t/a\t200\t-\t{agent}"
        f"\t{query}\t-\tHit\tid\t{HOST}\thttps\t90\t0.1\t-\tTLSv1.3\n"
    )


TRAEFIK = {
    "ClientAddr": f"{IP}:4000",
    "DownstreamContentSize": 512,
    "DownstreamStatus": 200,
    "RequestHost": HOST,
    "RequestMethod": "GET",
    "RequestPath": TARGET,
    "StartUTC": f"{ISO}.123456789Z",
    "time": "2030-01-01T00:00:00Z",
}
W3C = (
    "#Software: IIS\n#Fields: date time cs-method cs-uri-stem cs-uri-query c-ip cs(User-Agent)"
    f" cs-host sc-status sc-bytes\n2025-03-04 05:06:07 GET /a b=1 {IP} {BOT.replace(' ', '+')}"
    f" {HOST} 200 512\n"
)
BALANCER = (
    f"{ISO}.5Z app/lb/1 {IP}:4000 10.0.0.1:80 0.1 -1 0.1 200 - 90 512"
    f' "GET https://{HOST}:443{TARGET} HTTP/1.1" "{BOT}" - -'
)
ABSOLUTE = f"GET http://{HOST}{TARGET} HTTP/1.1"
NESTED = {
    "Elastic Common Schema": {
        "@timestamp": f"{ISO}.000Z",
        "agent": {"type": "filebeat"},
        "host": {"name": "web-1"},
        "source": {"ip": IP},
        "url": {"domain": HOST, "path": "/a", "query": "b=1"},
        "http": {
            "request": {"method": "GET"},
            "response": {"status_code": 200, "body": {"bytes": 512}},
        },
        "user_agent": {"original": BOT, "name": "GPTBot"},
    },
    "Google Cloud Logging": {
        "httpRequest": {
            "requestMethod": "GET",
            "requestUrl": f"https://{HOST}{TARGET}",
            "status": 200,
            "responseSize": "512",
            "userAgent": BOT,
            "remoteIp": IP,
            "serverIp": "10.0.0.1",
        },
        "timestamp": f"{ISO}.123456Z",
        "receiveTimestamp": "2025-03-04T05:07:00Z",
    },
}
VERCEL = {
    "deploymentId": "dpl_a",
    "projectId": "site",
    "host": "site-1.vercel.app",
    "path": "/[page]",
    "timestamp": WHEN * 1000 + 9000,
    "proxy": {
        "timestamp": WHEN * 1000,
        "method": "GET",
        "host": HOST,
        "path": TARGET,
        "userAgent": [BOT],
        "referer": REFERER,
        "statusCode": 200,
        "clientIp": IP,
        "responseByteSize": 512,
    },
}
AKAMAI = {
    "reqTimeSec": f"{WHEN}.5",
    "cliIP": IP,
    "reqHost": HOST,
    "reqMethod": "GET",
    "reqPath": "a",
    "queryStr": "b=1",
    "statusCode": "200",
    "bytes": "512",
    "UA": quote_plus(BOT),
    "referer": quote_plus(REFERER),
}
AZURE = {
    "time": f"{ISO}.1234567Z",
    "category": "FrontDoorAccessLog",
    "properties": {
        "httpMethod": "GET",
        "requestUri": f"https://{HOST}:443{TARGET}",
        "responseBytes": "512",
        "userAgent": BOT,
        "referer": REFERER,
        "clientIp": "198.51.100.1",
        "socketIp": IP,
        "httpStatusCode": "200",
    },
}
GATEWAY = {
    "timeStamp": f"{ISO}+00:00",
    "category": "ApplicationGatewayAccessLog",
    "properties": {
        "clientIP": IP,
        "httpMethod": "GET",
        "originalRequestUriWithArgs": TARGET,
        "requestUri": "/rewritten",
        "userAgent": BOT,
        "httpStatus": 200,
        "sentBytes": 512,
        "host": "10.0.0.4",
        "originalHost": HOST,
    },
}
APP_SERVICE = {
    "time": f"{ISO}Z",
    "category": "AppServiceHTTPLogs",
    "properties": json.dumps(
        {"CIp": IP, "CsHost": HOST, "CsMethod": "GET", "CsUriStem": "/a", "UserAgent": BOT}
        | {"CsUriQuery": "b=1&X-ARR-LOG-ID=1", "ScStatus": "200", "ScBytes": "512"}
    ),
}
WAF = {
    "timestamp": WHEN * 1000,
    "webaclId": "arn:aws:wafv2:x",
    "httpRequest": {
        "clientIp": IP,
        "headers": [{"name": "Host", "value": HOST}, {"name": "user-agent", "value": BOT}],
        "uri": "/a",
        "args": "b=1",
        "httpMethod": "GET",
    },
}
FASTLY = {
    "timestamp": f"{ISO}+0000",
    "client_ip": IP,
    "host": HOST,
    "url": TARGET,
    "request_method": "GET",
    "request_referer": REFERER,
    "request_user_agent": BOT,
    "response_status": 200,
    "response_body_size": 512,
    "fastly_is_edge": True,
}
ENVOY = {
    "start_time": f"{ISO}.000Z",
    "method": "GET",
    "path": TARGET,
    "response_code": 200,
    "bytes_sent": 512,
    "user_agent": BOT,
    "referer": REFERER,
    "authority": HOST,
    "downstream_remote_address": f"{IP}:40000",
}


def haproxy(captures, client=IP):
    return (
        f"{client}:40000 [04/Mar/2025:05:06:07.250] www~ app/one 0/0/1/2/+3 200 +512 - - ----"
        f' 1/1/0/0/0 0/0 {captures} "GET {TARGET} HTTP/1.1"'
    )


def managed(upstream, sent_to):
    return (
        f'[{CLF}] {upstream}200 - GET https {HOST} "{TARGET}" [Client {IP}] [Length 512]'
        f' [Gzip 1.5]{sent_to} "{BOT}" "{REFERER}"'
    )


# It logs no method.
BUNNY = f"MISS|200|{WHEN}123|512|7|{IP}|{REFERER}|https://{HOST}{TARGET}|DE|{BOT}|f0|NL"
WITH_REFERER = [
    ("vercel", json.dumps(VERCEL)),
    ("akamai", json.dumps(AKAMAI)),
    ("akamai", json.dumps(AKAMAI | {"reqPath": "/a", "UA": BOT.replace(" ", "%20")})),
    ("azure", json.dumps(AZURE)),
    ("fastly", json.dumps(FASTLY)),
    ("json", json.dumps(ENVOY)),
    ("haproxy", haproxy(f"{{{HOST}|{REFERER}|{BOT}}}")),
    ("haproxy", haproxy(f"{{en-GB,en;q=0.9|{BOT}||{REFERER}|{HOST}}} {{nginx/1.2}}")),
    ("nginx-proxy-manager", managed("", "")),
    *(
        ("nginx-proxy-manager", managed(f"MISS {tried} ", " [Sent-to app]"))
        for tried in ("-", "502, 200", "404 : 200")
    ),
]
LOGS = [
    *WITH_REFERER,
    ("combined", combined(request=ABSOLUTE)),
    ("combined", "Mar  4 05:06:07 web nginx: " + combined(request=ABSOLUTE)),
    ("combined", "web-1  | " + combined(request=ABSOLUTE)),
    ("combined", combined(request=ABSOLUTE).replace("- -", "- Jo Doe")),
    ("combined", combined(request=ABSOLUTE).replace("- -", "ident jo")),
    ("combined", combined(request=ABSOLUTE).replace("- - ", "-  -  ")),
    ("combined", f'"{combined(request=ABSOLUTE).strip()}"'),
    ("vhost", f'"{HOST} {combined().strip()}"'),
    ("azure", json.dumps(GATEWAY)),
    ("azure", json.dumps(APP_SERVICE)),
    ("vhost", "Example.com:443 " + combined()),
    ("caddy", caddy(remote_addr=f"{IP}:4000")),
    ("caddy", caddy(f"{ISO}Z", remote_ip=IP)),
    ("caddy", caddy("2025/03/04 05:06:07.123456789", remote_ip=IP)),
    ("caddy", caddy(WHEN * 1000, remote_ip="10.0.0.1", client_ip=IP)),
    ("caddy", "2025/03/04 05:06:07.1\tINFO\thttp.log.access\thandled\t" + caddy(0, remote_ip=IP)),
    ("json", nginx_json(time_local=CLF)),
    ("json", nginx_json(msec=f"{WHEN}.250")),
    ("json", nginx_json(**{"@timestamp": "2025-03-04T00:06:07-05:00"})),
    *(("json", json.dumps(record)) for record in NESTED.values()),
    ("traefik", json.dumps(TRAEFIK | {"request_User-Agent": BOT})),
    *(("cloudflare", cloudflare(time)) for time in (WHEN, WHEN * 10**9 + 5, f"{ISO}Z")),
    ("w3c", W3C),
    ("cloudfront", cloudfront(quote(BOT))),
    ("cloudfront", cloudfront(quote(quote(BOT)))),
    ("alb", f"h2 {BALANCER}"),
    ("elb", BALANCER),
    ("s3", f'own b [{CLF}] {IP} - ID REST.GET.OBJECT a "{ABSOLUTE}" 200 - 512 9 1 1 "-" "{BOT}" -'),
]
EXPECTED = ("GPTBot", BOT, IP, WHEN, HOST, "GET", TARGET, 200, 512)


def values(hit):
    names = ("token", "agent", "address", "time", "host", "method", "target", "status", "size")
    return tuple(getattr(hit, name) for name in names)


def read_path(path, log_format=None, trusted=None, counter=None):
    counter = counter or RequestCounter(REGISTRY, trusted=trusted)
    reader = LogReader(path, REGISTRY, log_format, counter=counter)
    hits = [hit for batch in reader.batches() for hit in batch]
    return hits, reader.counts.summary(str(path), log_format)
