#!/usr/bin/env python3
"""Compares the tables of docs/parameters.md with ompi_info's parsable output.

usage: ompi_info --parsable --param coll gpu_tuned --level 9 | parameter_reference.py PAGE
"""

import re
import sys
from pathlib import Path

Entry = tuple[str, str, str]  # name, default, meaning


def documented(page: str) -> set[Entry]:
    def listed(verb: str) -> list[str]:
        sentence = re.search(rf"`<coll>` {verb} (.*?)\.\n", page, re.S)
        return re.findall(r"`(\w+)`", sentence[1]) if sentence else []

    entries = set()
    for row in re.findall(r"^\| (`.*) \|$", page, re.M):
        is_counter = row.count("|") == 1
        for collective in listed("is one of") + (listed("may also be") if is_counter else []):
            cells = row.replace("`", "").replace("<coll>", collective).split("|")
            name, *default, meaning = (cell.strip() for cell in cells)
            entries.add((name, "".join(default), meaning))
    return entries


def registered(listing: str) -> set[Entry]:
    pattern = r"^mca:coll:gpu_tuned:(?:param|pvar):coll_gpu_tuned_(\w+):(value|help):(.*)$"
    fields = {(name, key): text.strip('"') for name, key, text in re.findall(pattern, listing, re.M)}
    return {(name, fields.get((name, "value"), ""), fields[name, "help"]) for name, _ in fields}


def main() -> int:
    ours = documented(Path(sys.argv[1]).read_text(encoding="utf-8"))
    theirs = registered(sys.stdin.read())
    for entry in sorted(ours ^ theirs):
        print("only in", "the page:" if entry in ours else "ompi_info:", entry)
    return 0 if ours and ours == theirs else 1


if __name__ == "__main__":
    sys.exit(main())
