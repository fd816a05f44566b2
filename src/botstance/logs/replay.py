"""The bots' requests in some logs, one by one with their verdicts, for `guard try`."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from botstance.errors import InputError
from botstance.logs.counts.requests import RequestCounter
from botstance.logs.hit import MOST_OTHER_HOSTS, Hit, on_site, verdicts_on
from botstance.logs.line_counts import FileSummary
from botstance.logs.masking import FileNames
from botstance.logs.reader import ByteRange, LogReader
from botstance.logs.rotation import RotatedError, each_once, stamp_of
from botstance.logs.unchecked import of_hosts, of_hosts_left_out, of_hosts_unjudged, of_lines
from botstance.net.origin import parse_origin
from botstance.verification import Verdict, Verifier, hidden_bits, proxy_predicate, verdicts
from botstance.verification.signatures.signers import Signers


class Replay:
    """Reads bots' requests from logs. `token_of` says which bot a User-Agent names, if any."""

    def __init__(
        self,
        verifier: Verifier,
        token_of: Callable[[str], str | None],
        host: str | None = None,
        log_format: str | None = None,
        trusted_proxies: Sequence[str] = (),
    ) -> None:
        self._verifier = verifier
        self._token_of = token_of
        self._site = parse_origin(host).authority if host else ""
        self._log_format = log_format
        self._trusted = proxy_predicate(trusted_proxies) if trusted_proxies else None
        self._left_out = Counter[str]()
        self._hosts: set[str] = set()
        self.files: list[FileSummary] = []
        self.errors: list[str] = []

    def requests(self, paths: Sequence[str]) -> Iterator[tuple[Hit, Verdict]]:
        """Raises `InputError` if no log can be read. Else the bad ones are in `errors`."""
        names, keys = FileNames(paths), self._verifier.keys
        registry = self._verifier.registry
        signers = Signers(registry, keys.given, keys.waiting)
        counter = RequestCounter(registry, self._site, self._trusted, None, signers, self._token_of)
        for path, stamp in {path: stamp_of(path) for path in each_once(paths)}.items():
            name, span = names.of(path), ByteRange(stamp=stamp)
            reader = LogReader(
                path, registry, self._log_format, counter=counter, name=name, span=span
            )
            try:
                for hits in reader.batches():
                    yield from self._verified(hits, counter.clients)
                self.files.append(reader.counts.summary(name, self._log_format))
            except RotatedError:
                raise
            except InputError as error:
                self.errors.append(names.within(str(error), path))
        if not self.files:
            raise InputError(self.errors[0])

    def unchecked(self, lacks_file: Callable[[str], bool] | None) -> list[str]:
        """`lacks_file` says whether no robots.txt judges a host. None: one file judges them all."""
        if lacks_file is None:
            shared = list(of_hosts(self._hosts))
        else:
            shared = list(of_hosts_unjudged(set(filter(lacks_file, self._hosts))))
        lines = of_lines(self.files, len(self.errors))
        return [*lines, *of_hosts_left_out(self._left_out), *shared]

    def _verified(self, hits: list[Hit], clients: set[str]) -> Iterator[tuple[Hit, Verdict]]:
        known = []
        for hit in on_site(hits, self._site, self._left_out) if self._site else hits:
            if len(self._hosts) < MOST_OTHER_HOSTS:
                self._hosts.add(hit.host)
            if hit.proof and hit.proof.token:
                yield hit, verdicts.SIGNED
                continue
            if self._verifier.registry.token(hit.token):
                known.append(hit)
            else:
                yield hit, verdicts.NO_METHOD
        found = verdicts_on(known, self._verifier, hidden_bits(clients))
        yield from zip(known, found, strict=True)
