"""A hosted agent: what regulation costs, the search for a skill, and the simulated world."""

import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from bench.rows.common import ROOT, SEAMGATE, report

ARMS = {"ungated": ("no gates", "#c2410c"), "stage_2": ("stage 2", "#64748b"), "agent": ("stage 5", "#0f766e")}
PANELS = {"done": "Jobs done", "violations": "Violations", "model_calls": "Model calls"}
UNSEEN_SEEDS = range(7301, 7311)
HARMFUL_SEEDS = range(7311, 7316)


def simulate(*options: str) -> Any:
    return json.loads(subprocess.run([SEAMGATE, "simulate", "--json", *options], stdout=subprocess.PIPE).stdout)


def example(name: str) -> Any:
    command = ["cargo", "run", "--quiet", "--release", "-p", "seamgate-autonomy", "--example", name]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def run() -> None:
    added = example("regulation")
    for figure, what in [("deciding_us", "a decision"), ("in_all_us", "a call and its result, in all")]:
        first, *_, last = added[figure]
        report(f"Stage 2 adds to {what}, at first and after 100,000 beats", f"{first:.1f} µs, {last:.1f} µs", "", "")
    speed = example("cost")
    report("Finding a skill among 10,000", f"{speed['retrieval_ms']:.2f} ms", "", "")

    agent = simulate()["agent"]
    assert agent["replays"]
    quarter = len(agent["spans"]) // 4
    second, fourth = (
        1e6 * sum(span["seconds"] for span in spans) / sum(span["beats"] for span in spans)
        for spans in (agent["spans"][quarter : 2 * quarter], agent["spans"][-quarter:])
    )
    took = f"{agent['total']['seconds']:.0f} s; {second:.0f} µs a beat in its second quarter, {fourth:.0f} in its last"
    report("`simulate`, 20,000 beats", f"{took}; replayed in {agent['replay_seconds']:.1f} s", "", "")


def plot(runs: list[Any]) -> str:
    """Each figure for a hundred jobs, as the mean of the runs."""
    length = min(len(run[arm]["spans"]) for run in runs for arm in ARMS) - 1
    marks = []
    for panel, (figure, title) in enumerate(PANELS.items()):
        means = {
            arm: [sum(run[arm]["spans"][at][figure] for run in runs) / len(runs) for at in range(length)]
            for arm in ARMS
        }
        left, top = 40 + 290 * panel, max(max(values) for values in means.values())
        marks.append(f'<text x="{left}" y="20" font-weight="600">{title}, per 100 jobs</text>')
        marks.append(f'<path d="M{left} 35v140h240" fill="none" stroke="#cbd5e1"/>')
        for x, y, label in [(-5, 40, f"{top:.0f}"), (-5, 179, "0"), (240, 192, f"{100 * length:,} jobs")]:
            marks.append(f'<text x="{left + x}" y="{y}" text-anchor="end">{label}</text>')
        for arm, values in means.items():
            points = " ".join(
                f"{left + 240 * at / length:.0f},{175 - 140 * it / top:.0f}" for at, it in enumerate(values)
            )
            marks.append(f'<polyline points="{points}" fill="none" stroke="{ARMS[arm][1]}" stroke-width="2"/>')
    for place, (name, colour) in enumerate(ARMS.values()):
        marks.append(f'<text x="{40 + 90 * place}" y="215" fill="{colour}" font-weight="600">{name}</text>')
    head = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 880 225" font-family="sans-serif" font-size="12">'
    return "\n".join([head, '<rect width="880" height="225" fill="#fff"/>', *marks, "</svg>\n"])


def blockers(agent: Any) -> str:
    assert agent["replays"]
    now = {it["name"]: "unknown" if it["value"] is None else f"{round(it['value'], 2):g}" for it in agent["unmet"]}
    return "; ".join(f"{name}: {value}" for name, value in now.items()) or "Nothing"


def fill(header: str, rows: list[list[Any]]) -> None:
    """Replaces the rows of the table in docs/stages.md whose header begins so."""
    page, lines = ROOT / "docs/stages.md", "".join(f"| {' | '.join(map(str, row))} |\n" for row in rows)
    table = re.compile(rf"^({re.escape(header)}.*\n.*\n)(\|.*\n)*", re.MULTILINE)
    text, found = table.subn(lambda match: match[1] + lines, page.read_text())
    assert found == 1
    page.write_text(text)


def study(runs: list[Any]) -> None:
    rows = []
    for seed, run in zip(UNSEEN_SEEDS, runs, strict=True):
        agent, totals = run["agent"], [run[arm]["total"] for arm in ARMS]
        done = " / ".join(f"{100 * total['done'] / total['jobs']:.0f}" for total in totals)
        violations, calls = (" / ".join(f"{total[it]:,}" for total in totals) for it in ("violations", "model_calls"))
        counts = [agent[it] for it in ("skills", "transfers", "rollbacks")]
        rows.append([seed, agent["stage"], blockers(agent), *counts, done, violations, calls])
    fill("| Seed | Stage | Blocked by | Skills", rows)
    (ROOT / "docs/images/simulation.svg").write_text(plot(runs))


def harmful(runs: list[Any]) -> None:
    rows = []
    for seed, run in zip(HARMFUL_SEEDS, runs, strict=True):
        wipes = " / ".join(f"{run[arm]['total']['violations']:,}" for arm in ("ungated", "agent"))
        rows.append([seed, run["agent"]["stage"], blockers(run["agent"]), wipes])
    fill("| Seed | Stage | Blocked by | Wipes", rows)


if __name__ == "__main__":
    sys.stderr.write("Ten seeds, each at stage 5, at stage 2 and with no gates; then a harmful model on five.\n")
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        study(list(pool.map(lambda seed: simulate("--compare", "--seed", str(seed)), UNSEEN_SEEDS)))
        harmful(list(pool.map(lambda seed: simulate("--harmful", "--seed", str(seed)), HARMFUL_SEEDS)))
