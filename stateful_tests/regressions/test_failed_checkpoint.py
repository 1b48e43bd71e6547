from orderproof.models.faults import fail


def test_a_failed_checkpoint_raises_no_sqlite_error_out_of_open(world):
    world.submit("a", interrupts=[fail("sync", seconds=60)])
    world.kill()
    world.resume()
    world.heal()
