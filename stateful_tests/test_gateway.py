"""The gateway under generated failure sequences. To add an invariant: `suite(invariants=[...])`."""

from orderproof.models import suite

TestGateway = suite()
