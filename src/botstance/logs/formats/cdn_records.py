"""The JSON records of Akamai, AWS WAF, Azure, Bunny and Vercel, under the usual keys."""

from collections import OrderedDict
from contextlib import suppress
from typing import Any, Final
from urllib.parse import unquote, unquote_plus

import msgspec

from botstance.logs.formats.w3c import without_azures_own
from botstance.registry.user_agents import with_spaces

_MOST_REQUEST_IDS: Final = 50_000
# The usual name of each field, and the producer's keys for it, the better first.
_VERCEL: Final[dict[str, tuple[str, ...]]] = {
    "user_agent": ("userAgent",),
    "remote_addr": ("clientIp",),
    "time": ("timestamp",),
    "host": ("host",),
    "method": ("method",),
    "uri": ("path",),
    "status": ("statusCode",),
    "bytes": ("responseByteSize",),
    "referer": ("referer",),
}
_AZURE: Final = {
    "user_agent": ("userAgent",),
    # Front Door takes `clientIp` from X-Forwarded-For, which any client can send.
    "remote_addr": ("socketIp", "clientIp"),
    "xff": ("clientIp",),
    "host": ("hostName",),
    "method": ("httpMethod",),
    "uri": ("requestUri",),
    "status": ("httpStatusCode",),
    "bytes": ("responseBytes",),
    "referer": ("referer", "referrer"),
}
_AZURE_LOGS: Final = ("frontdoor", "azurecdn")
_AKAMAI: Final = {
    "user_agent": ("UA",),
    "remote_addr": ("cliIP",),
    "xff": ("xForwardedFor",),
    "time": ("reqTimeSec",),
    "host": ("reqHost",),
    "method": ("reqMethod",),
    "uri": ("reqPath",),
    "query": ("queryStr",),
    "status": ("statusCode",),
    "bytes": ("bytes", "totalBytes"),
    "referer": ("referer",),
}
_GATEWAY: Final = {
    "user_agent": ("userAgent",),
    "remote_addr": ("clientIP", "clientIp"),
    "host": ("originalHost", "host"),
    "method": ("httpMethod",),
    "uri": ("originalRequestUriWithArgs", "requestUri"),
    "status": ("httpStatus",),
    "bytes": ("sentBytes",),
}
_WAF: Final[dict[str, tuple[str, ...]]] = {
    "remote_addr": ("clientIp",),
    "host": ("host",),
    "method": ("httpMethod",),
    "uri": ("uri",),
    "query": ("args",),
}
_WAF_HEADERS: Final = ("host", "user-agent", "referer", "x-forwarded-for")
# A record with none of these keys is read by its keys' names alone.
TELLING_KEYS: Final = frozenset(
    ["deploymentId", "reqTimeSec", "reqPath", "category", "webaclId", "pullZoneId"]
)


class CdnRecords:
    """Gives a CDN's records the usual keys, and leaves out those that are no visit."""

    def __init__(self) -> None:
        # The format of the last record whose producer was known.
        self.name = ""
        self._request_ids: OrderedDict[int, None] = OrderedDict()

    def visit_in(self, record: dict[str, Any]) -> dict[str, Any] | None:
        """The record under the usual names. None if it is no visit, or repeats one."""
        if "deploymentId" in record and ("proxy" in record or "projectId" in record):
            self.name = "vercel"
            return self._vercel(record)
        if "reqTimeSec" in record or "reqPath" in record:
            self.name = "akamai"
            return _akamai(record)
        if "category" in record and str(record["category"]).lower().startswith(_AZURE_LOGS):
            self.name = "azure"
            return _azure(record)
        if "category" in record and str(record["category"]).startswith("ApplicationGateway"):
            self.name = "azure"
            return _gateway(record)
        if record.get("category") == "AppServiceHTTPLogs":
            self.name = "azure"
            return _app_service(record)
        if "webaclId" in record and isinstance(record.get("httpRequest"), dict):
            self.name = "aws-waf"
            return _waf(record)
        if "pullZoneId" in record:
            self.name = "bunny"
            return record | {"path": record.get("url") or record.get("path")}
        return record

    def _vercel(self, record: dict[str, Any]) -> dict[str, Any] | None:
        proxy = record.get("proxy")
        # A build's output has no request, and -1 marks a revalidation in the background.
        if not isinstance(proxy, dict) or proxy.get("statusCode") == -1:
            return None
        # Middleware, the function and each line that they print repeat the request.
        if request_id := record.get("requestId"):
            key = hash(str(request_id))
            if key in self._request_ids:
                return None
            self._request_ids[key] = None
            if len(self._request_ids) > _MOST_REQUEST_IDS:
                self._request_ids.popitem(last=False)
        outer = {"time": record.get("timestamp"), "status": record.get("statusCode"), "referer": ""}
        return outer | _renamed(proxy, _VERCEL)


def _azure(record: dict[str, Any]) -> dict[str, Any] | None:
    properties = record.get("properties")
    if not isinstance(properties, dict) or not str(record["category"]).endswith("AccessLog"):
        return None
    # The classic tier logs a request at the edge, and again at the shield.
    if properties.get("isReceivedFromClient") in (False, "false"):
        return None
    return {"time": record.get("time"), "referer": ""} | _renamed(properties, _AZURE)


def _gateway(record: dict[str, Any]) -> dict[str, Any] | None:
    properties = record.get("properties")
    if not isinstance(properties, dict) or not str(record["category"]).endswith("AccessLog"):
        return None
    visit = _renamed(properties, _GATEWAY)
    visit["time"] = record.get("timeStamp") or record.get("time")
    if not properties.get("originalRequestUriWithArgs"):
        # The first version has no such field, and logs as IIS does.
        visit["query"] = without_azures_own(str(properties.get("requestQuery") or ""))
        visit["user_agent"] = with_spaces(str(visit.get("user_agent", "")))
    return visit


def _app_service(record: dict[str, Any]) -> dict[str, Any]:
    """Its fields have the names of a W3C log's. They may come as an object, or as its text."""
    properties = record.get("properties")
    if isinstance(properties, str):
        with suppress(msgspec.DecodeError, RecursionError):
            properties = msgspec.json.decode(properties)
    if not isinstance(properties, dict):
        return record
    return properties | {
        "time": record.get("time"),
        "CsUriQuery": without_azures_own(str(properties.get("CsUriQuery") or "")),
        "UserAgent": with_spaces(str(properties.get("UserAgent") or "")),
    }


def _waf(record: dict[str, Any]) -> dict[str, Any]:
    request = record["httpRequest"]
    visit = {"time": record.get("timestamp"), "referer": ""} | _renamed(request, _WAF)
    headers = request.get("headers")
    for header in headers if isinstance(headers, list) else ():
        if isinstance(header, dict) and (name := str(header.get("name")).lower()) in _WAF_HEADERS:
            visit[name] = header.get("value")
    if visit.get("query") == "REDACTED":
        del visit["query"]
    # It never sees the answer to a request that it lets through. A challenge is a denial too.
    if record.get("action") in ("BLOCK", "CAPTCHA", "CHALLENGE"):
        visit["status"] = (record["action"] == "BLOCK" and record.get("responseCodeSent")) or 403
    return visit


def _akamai(record: dict[str, Any]) -> dict[str, Any]:
    visit = _renamed(record, _AKAMAI)
    for name in ("user_agent", "referer", "xff"):
        text = visit.get(name)
        if isinstance(text, str):
            # Where a space is written as %20, a plus is a plus.
            visit[name] = unquote(text) if "%20" in text or " " in text else unquote_plus(text)
    # The path may lack its slash, which leaves nothing of the root's.
    path = str(visit.get("uri", "-"))
    visit["uri"] = "/" if path == "-" else "/" + path.removeprefix("/")
    return visit


def _renamed(record: dict[str, Any], layout: dict[str, tuple[str, ...]]) -> dict[str, Any]:
    visit: dict[str, Any] = {}
    for name, keys in layout.items():
        for key in keys:
            if record.get(key) not in (None, ""):
                visit[name] = record[key]
                break
    return visit
