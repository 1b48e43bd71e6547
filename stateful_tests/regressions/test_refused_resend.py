from orderproof.gateway import State
from orderproof.models.faults import lost_reply, refused, stale


def test_refused_resend_is_not_a_rejection(world):
    world.submit("a", place=[lost_reply, refused], status=[stale, stale])
    world.fill("a", "1")
    world.heal()
    assert world.order("a").state is State.PARTIALLY_FILLED
