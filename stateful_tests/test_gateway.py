"""The gateway under generated failure sequences. Add an invariant with `suite(invariants=[...])`."""

from orderproof.models import suite

TestGateway = suite()
