from orderproof.models import Subject, World
from orderproof.models.faults import part_fills, stale


def test_books_converge():
    # Once broke books-converge: request 'a-1-1' has 2 trades at the exchange, and lists
    # 1 with 1 stand-ins
    subject = Subject(venue="binance")
    with World(subject) as world:
        world.submit("a")
        world.replace("a")
        world.replace("a-1", place=[part_fills])
        world.wait(87001)
        world.fill("a-1-1")
        world.poll(trades=[stale(14)])
        world.heal()
