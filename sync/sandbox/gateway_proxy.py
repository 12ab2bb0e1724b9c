"""An HTTPS proxy that puts the simulated gateway behind Connect Gateway's real host names."""

import re
import ssl
from pathlib import Path

from sync.fleet.core.addresses import LOCATION
from sync.sandbox.gateway import Gateway
from sync.sandbox.keys import loopback_certificate
from sync.sandbox.process import LOOPBACK
from sync.sandbox.web import Reply, Request, WebServer

HOST = re.compile(rf"(?:{LOCATION}-)?connectgateway\.googleapis\.com(?::443)?")


class GatewayProxy(WebServer):
    """It ends TLS itself and never connects to a host that a client names. Any other host gets 403."""

    def __init__(self, gateway: Gateway, folder: Path) -> None:
        super().__init__()
        self.gateway = gateway
        self.refused: set[str] = set()
        self.certificate, key = loopback_certificate(folder, "*.googleapis.com")
        self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._tls.load_cert_chain(self.certificate, key)

    @property
    def environment(self) -> dict[str, str]:
        """Makes a program send all but loopback traffic here, and trust this proxy."""
        proxies = {"http_proxy": self.url, "https_proxy": self.url, "no_proxy": LOOPBACK}
        upper_case = {name.upper(): value for name, value in proxies.items()}
        return proxies | upper_case | {"SSL_CERT_FILE": str(self.certificate)}

    def tunnel(self, target: str) -> ssl.SSLContext | None:
        return self._tls if self._admits(target) else None

    def answer(self, request: Request) -> Reply | None:
        return self.gateway.answer(request) if self._admits(request.headers.get("Host", "")) else Reply(403)

    def _admits(self, host: str) -> bool:
        if HOST.fullmatch(host):
            return True
        self.refused.add(host)
        return False
