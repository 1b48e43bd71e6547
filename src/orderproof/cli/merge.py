"""`orderproof merge`"""

import shlex
from pathlib import Path

from orderproof.cli.exits import HELD, VIOLATED
from orderproof.models import CannotJudge
from orderproof.printing import printable
from orderproof.reports import merging, mutants
from orderproof.reports.failure import FOLDER
from orderproof.reports.summary import plan_cut_short, write_json


def run(paths: list[Path], json_file: Path | None) -> int:
    if json_file is not None and json_file.resolve() in map(Path.resolve, paths):
        raise CannotJudge(f"--json would overwrite the shard's result {json_file}")
    write_json(json_file, {"verdict": "error"})
    parts = merging.read_parts(paths)
    if parts[0].mutants is not None:
        content, verdicts, controls = merging.merge_mutants(parts)
        content |= mutants.entries(verdicts, controls)
        lines = mutants.table(verdicts, controls).splitlines()
    else:
        content = merging.merge_searches(parts, FOLDER)
        lines = [f"{len(parts)} shards: {content['runs']:,} runs, {content['steps']:,} steps"]
        lines += [f"Not checked: {line}" for line in content["not_checked"]]
        for each in content["violations"]:
            lines.append(f"VIOLATION {each['invariant']}: {each['message']}")
            lines.append(f"  Reproduce:  orderproof replay {shlex.quote(each['trace'])}")
    write_json(json_file, content)
    last_line = content["verdict"].upper() + plan_cut_short(**content.get("plan", {}))
    print(*map(printable, lines), last_line, sep="\n")
    return HELD if content["verdict"] == "passed" else VIOLATED
