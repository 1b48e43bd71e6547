"""The unbiased measure: cosmic-ray's operators over the gateway, judged by generated runs alone.

Needs `pip install cosmic-ray`. Nothing is written into the working tree.
"""

import argparse
import ast
import json
import random
import warnings
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import takewhile
from pathlib import Path

from cosmic_ray import plugins
from cosmic_ray.ast import ast_nodes, get_ast
from cosmic_ray.mutating import mutate_code

from orderproof.models.workers import run_all, usable_cores
from orderproof.mutants import Budget, Edit, Mutant, try_mutant
from orderproof.mutants.definitions import original, places
from orderproof.mutants.trial import UNIMPORTABLE

# The rest is plumbing, settings and storage format, which example-based tests cover.
ORDER_LOGIC = (
    *("admission", "book", "canceling", "client", "cooldown", "evidence", "gateway", "limits"),
    *("order", "reading", "reconciliation", "retry_after", "sending", "states", "switch"),
    *("replacing", "stand_ins", "trades", "account", "commands", "resolving", "runner", "status"),
    *("watch", "access", "account_check", "amendments", "booking", "corrections", "history"),
    *("holdings", "earlier_days", "listings", "positions", "strangers"),
)
# `is` and `==` agree on None and on enum members, and the gateway uses `is` on nothing else.
SAME_MEANING = ("_Is_Eq", "_IsNot_NotEq")

Span = tuple[tuple[int, int], tuple[int, int]]
Site = tuple[str, str, int, int]  # file, operator, occurrence, line


def declarations(source: str) -> Iterator[Span]:
    """Annotations, decorators, class options and `*,`, whose operators decide no order's fate."""
    for node in ast.walk(ast.parse(source)):
        parts = [getattr(node, "annotation", None), getattr(node, "returns", None)]
        parts += node.keywords if isinstance(node, ast.ClassDef) else []
        for part in filter(None, parts):
            yield (part.lineno, part.col_offset), (part.end_lineno or 0, part.end_col_offset or 0)
        if isinstance(node, ast.FunctionDef) and node.args.kwonlyargs:  # its * is no product
            first = node.args.kwonlyargs[0]
            last = node.args.args[-1] if node.args.args else None
            begin = (last.end_lineno or 0, last.end_col_offset or 0) if last else (node.lineno, 0)
            if not node.args.defaults:
                yield begin, (first.lineno, first.col_offset)
        for decorator in getattr(node, "decorator_list", []):
            yield (decorator.lineno, 0), (decorator.lineno + 1, -1)


def sites(excluded: Counter[str]) -> Iterator[Site]:
    for [(file, _)] in map(places, ORDER_LOGIC):
        source = original(file)
        nodes, spans = list(ast_nodes(get_ast(source))), list(declarations(source))
        for name in sorted(plugins.operator_names()):
            operator = plugins.get_operator(name)
            if operator.arguments():
                continue
            starts = [start for node in nodes for start, _ in operator().mutation_positions(node)]
            for occurrence, start in enumerate(starts):
                if any(begin <= start <= end for begin, end in spans):
                    excluded["in a declaration"] += 1
                elif name.endswith(SAME_MEANING):
                    excluded["`is` written as `==`"] += 1
                else:
                    yield file, name, occurrence, start[0]


def mutant_at(site: Site) -> Mutant:
    file, name, occurrence, line = site
    source = original(file)
    mutated = mutate_code(source, plugins.get_operator(name)(), occurrence)
    pairs = zip(source.splitlines(), mutated.splitlines(), strict=False)
    change = next((f"{old.strip()}  =>  {new.strip()}" for old, new in pairs if old != new), "")
    return Mutant(
        f"{file}:{line}:{name}:{occurrence}", name, change, Edit(Path(file).stem, source, mutated)
    )


def judge(budget: Budget, site: Site) -> dict[str, object]:
    mutant = mutant_at(site)
    verdict = try_mutant(mutant, budget)
    return {
        "id": mutant.id,
        "change": mutant.fault,
        "status": verdict.status,
        "invariant": verdict.invariant,
        "message": verdict.message,
        "runs": verdict.runs,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sample", type=int, default=420)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--runs", type=int, default=3000, help="that a survivor must pass")
    parser.add_argument("--jobs", type=int, default=usable_cores())
    parser.add_argument("--json", type=Path)
    options = parser.parse_args()
    excluded: Counter[str] = Counter()
    warnings.simplefilter("ignore", SyntaxWarning)  # of mutants such as `is "cancel"`
    population = list(sites(excluded))
    random.Random(options.seed).shuffle(population)
    print(f"{len(population)} mutants; left out beforehand: {dict(excluded)}")
    budget = Budget("swarm", options.seed, options.runs, seconds=600, shrinks=False)
    results: list[dict[str, object]] = []
    sample = takewhile(lambda site: len(results) < options.sample, population)
    for result in run_all(partial(judge, budget), sample, options.jobs):
        if str(result["message"]).startswith(UNIMPORTABLE):  # so any check at all would do
            excluded["drawn, but cannot be imported"] += 1
            continue
        results.append(result)
        if result["status"] != "killed":
            print(result["status"], result["id"], result["change"], result["message"], flush=True)
    counts = Counter(result["status"] for result in results)
    print(
        dict(counts), f"raw score {counts['killed'] / len(results):.1%}; left out: {dict(excluded)}"
    )
    if options.json:
        options.json.write_text(json.dumps(results, indent=1), encoding="utf-8")


if __name__ == "__main__":
    main()
