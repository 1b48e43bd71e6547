from orderproof.models.faults import lost_reply, part_fills


def test_trades_that_were_read_ahead_of_the_total_are_not_read_again(world):
    world.submit("a", place=[part_fills])
    world.fill("a")
    world.reconcile(status=[lost_reply])
    world.heal()
