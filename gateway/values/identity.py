"""Client order IDs. They are derived, so a request keeps its ID even if the journal is lost."""

import hashlib
import re

from orderproof.gateway.values.errors import ConfigurationError

HEX_DIGITS = 30


class Identity:
    def __init__(self, namespace: str, prefix: str, max_length: int) -> None:
        if not isinstance(namespace, str) or not namespace or not namespace.isprintable():
            raise ConfigurationError("namespace: must be printable text")
        # A last letter beyond f keeps one prefix from reading as another plus a hex digit.
        if not isinstance(prefix, str) or not re.fullmatch("[a-z]{1,7}[g-z]", prefix):
            raise ConfigurationError("prefix: must be 2 to 8 lowercase letters, the last beyond f")
        self.namespace = namespace
        self.prefix = prefix
        self._digits = min(HEX_DIGITS, max_length - len(prefix))
        self._shape = re.compile(f"{prefix}[0-9a-f]{{{self._digits}}}")

    def client_order_id(self, request_id: str) -> str:
        digest = hashlib.sha256(f"{self.namespace}\0{request_id}".encode()).hexdigest()
        return self.prefix + digest[: self._digits]

    def is_ours(self, client_order_id: str) -> bool:
        return self._shape.fullmatch(client_order_id) is not None
