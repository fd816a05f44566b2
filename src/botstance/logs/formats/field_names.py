"""What a field means, by the names that servers, CDNs and their users give it."""

from typing import Final

from botstance._util.patterns import regex

IGNORED: Final = 0
AGENT: Final = 1
ADDRESS: Final = 2
FORWARDED: Final = 3
TIME: Final = 4
DATE: Final = 5
HOST: Final = 6
REQUEST: Final = 7
METHOD: Final = 8
TARGET: Final = 9
QUERY: Final = 10
STATUS: Final = 11
SIZE: Final = 12
REFERER: Final = 13
SIGNATURE: Final = 14
SIGNATURE_INPUT: Final = 15
SIGNATURE_AGENT: Final = 16
# These say whether a CDN made the request for itself.
SOURCE: Final = 17
IS_SUBREQUEST: Final = 18
IS_EDGE: Final = 19
COUNT: Final = 20
SIGNING_HEADERS: Final = {
    SIGNATURE: "signature",
    SIGNATURE_INPUT: "signature-input",
    SIGNATURE_AGENT: "signature-agent",
}
_PUNCTUATION: Final = regex("[^a-z0-9]")

# In each role, the better source comes first. Dotted names are keys of nested JSON.
_NAMES: Final = {
    AGENT: "http_user_agent user_agent cs(User-Agent) request_User-Agent ClientRequestUserAgent"
    " ua agent http_ua user_agent.original httpRequest.userAgent",
    ADDRESS: "remote_addr c-ip ClientIP ClientHost remote_ip ClientAddr remote_address ip"
    " client remote remote_host realip_remote_addr src_ip source_ip source.address client.address"
    " httpRequest.remoteIp downstream_remote_address",
    FORWARDED: "http_x_forwarded_for x-forwarded-for cs(X-Forwarded-For) request_X-Forwarded-For"
    " xff forwarded_for s-xff proxy_add_x_forwarded_for http_cf_connecting_ip cf-connecting-ip"
    " cs(CF-Connecting-IP) request_Cf-Connecting-Ip http_true_client_ip http_fastly_client_ip"
    " http_x_real_ip x-real-ip request_X-Real-Ip",
    TIME: "StartUTC StartLocal EdgeStartTimestamp time_iso8601 time_local timestamp time ts msec"
    " datetime EdgeEndTimestamp start_time timestamp(ms)",
    DATE: "date date-local",
    HOST: "x-host-header host http_host ClientRequestHost RequestHost cs-host vhost server_name"
    " domain authority url.domain server.address",
    REQUEST: "request request_line",
    METHOD: "request_method method cs-method ClientRequestMethod http_method verb"
    " http.request.method httpRequest.requestMethod",
    TARGET: "request_uri ClientRequestURI RequestPath cs-uri-stem uri path url request_url cs-uri"
    " ClientRequestPath document_uri url.original url.full url.path httpRequest.requestUrl",
    QUERY: "args query_string query cs-uri-query request_query url.query",
    STATUS: "status sc-status EdgeResponseStatus DownstreamStatus status_code response_status"
    " response_code http_status response code http.response.status_code httpRequest.status",
    SIZE: "body_bytes_sent bytes_sent sc-bytes EdgeResponseBytes DownstreamContentSize"
    " EdgeResponseBodyBytes bytes size response_size length http.response.body.bytes"
    " http.response.body.size httpRequest.responseSize response_body_size",
    REFERER: "http_referer referer referrer http_referrer cs(Referer) cs(Referrer) request_Referer"
    " ClientRequestReferer http.request.referrer httpRequest.referer",
    SOURCE: "ClientRequestSource",
    IS_SUBREQUEST: "WorkerSubrequest",
    IS_EDGE: "fastly_is_edge",
    **{
        role: f"http_{name} {name} request_{name} RequestHeaders.{name} headers.{name}"
        for role, name in SIGNING_HEADERS.items()
    },
}


def _folded(name: str) -> str:
    return _PUNCTUATION.sub("", name.lower())


_RANKED_ROLES: Final = {
    _folded(name): (role, rank)
    for role, names in _NAMES.items()
    for rank, name in enumerate(names.split())
}


def role_of(name: str) -> int:
    return _RANKED_ROLES.get(_folded(name), (IGNORED, 0))[0]


def may_hold_roles(name: str) -> bool:
    """Whether an object under this key could hold a field that has a role."""
    start = _folded(name)
    return any(each.startswith(start) for each in _RANKED_ROLES)


def places_of(names: list[str]) -> list[int]:
    """The index of the name that best fills each role, or -1."""
    places = [-1] * COUNT
    ranked = [(_RANKED_ROLES.get(_folded(name)), -index) for index, name in enumerate(names)]
    for (role, _), place in sorted([(r, place) for r, place in ranked if r], reverse=True):
        places[role] = -place
    return places
