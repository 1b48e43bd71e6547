"""Plays a run that is written on one line, on the gateway as it is or on a mutant of it."""

import multiprocess

from orderproof.mutants.mutant import install


def broken_by(script, venue="reference"):
    # Imported only now, so that a mutant's child gets the mutated gateway.
    from orderproof.models import Config, Subject, faults
    from orderproof.models.engines.running import Run, play
    from orderproof.models.steps import BY_VERB

    verbs = {verb: step for verb, step in BY_VERB.items() if verb != "kill"}
    steps = eval(f"[{script.replace(';', ',')}]", vars(faults) | verbs | {"Config": Config})
    config = steps.pop(0) if isinstance(steps[0], Config) else Config()
    return list(play(Subject(venue=venue), Run(config, steps)).breaches)


def broken_under(mutant, runs):
    """What each of those scripts, given with its venue, breaks."""
    context = multiprocess.get_context("fork")
    ours, theirs = context.Pipe()

    def in_child():
        install(mutant.sources())
        theirs.send([broken_by(*run) for run in runs])

    child = context.Process(target=in_child)
    child.start()
    child.join()
    assert child.exitcode == 0
    return ours.recv()
