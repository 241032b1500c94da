"""Times task cards through a real daemon. Linux only, for the CPU and memory figures.

    python -m benchmarks.cards DATASETS [--sizes 0 50 5000] [--idle SECONDS]

All cards are in one project, which is the worst case.
"""

import argparse
import os
import tempfile
import time
from pathlib import Path

from benchmarks.rig import Connection, Texts, fill, measure, once, print_table, resident_mb
from tagmemd.engine.cards import Card
from tests.cards.desk import days_ago, put
from tests.support.daemon import Daemon
from tests.support.waiting import eventually

PROJECT = "order-service"
SESSION = {"session": {"cwd": f"/code/{PROJECT}"}}
CALLS = 40


def made_up(texts: Texts, number: int) -> Card:
    def section(title: str) -> str:
        return f"## {title}\n\n" + "\n".join(texts.memory(number) for _ in range(3))

    body = "\n\n".join(map(section, ("Symptom", "Cause", "Steps")))
    return Card(f"task-{number}", texts.memory(number)[:80], body, triggers=(f"err{number:06}", "deploy"))


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text("ascii").rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def cpu_share(pid: int, seconds: float) -> float:
    before = cpu_seconds(pid)
    time.sleep(seconds)
    return (cpu_seconds(pid) - before) / seconds


def run(texts: Texts, size: int, idle: float, daemon: Daemon) -> dict[str, object]:
    fill(daemon, texts.entries(100))
    for number in range(size):
        card, day = made_up(texts, number), days_ago(number % 500)
        fields = {"description": card.description, "body": card.body, "triggers": card.triggers}
        put(daemon.data_dir, card.name, project=PROJECT, created=day, updated=day, **fields)
    daemon.start()
    eventually(lambda: cpu_share(daemon.process.pid, 3) < 0.02, 600)
    daemon.stop()

    figures: dict[str, object] = {
        "start to the first answer, s": f"{once(lambda: daemon.start().get('/alerts')):.2f}"
    }
    client, pid = Connection.to(daemon), daemon.process.pid
    figures["then the first briefing, s"] = f"{once(lambda: client.post('/context', SESSION)):.2f}"
    eventually(lambda: cpu_share(pid, 3) < 0.02, 600)
    figures["CPU until idle, s"] = f"{cpu_seconds(pid):.1f}"
    figures["idle CPU, %"] = f"{100 * cpu_share(pid, idle):.2f}"

    client = Connection.to(daemon)
    questions, new = texts.questions(CALLS), [made_up(texts, size + number) for number in range(CALLS)]

    def save(card: Card) -> None:
        fields = {"description": card.description, "body": card.body, "mode": "force-create"}
        client.tool("task_memory_save", name=card.name, **fields)

    reads = {
        "briefing": lambda text: client.post("/context", SESSION),
        "message": lambda text: client.post("/context", SESSION | {"message": text, "seen": []}),
        "skill catalogue": lambda text: client.post("/cards/skills", SESSION),
        "index": lambda text: client.tool("task_memory_index"),
        "search": lambda text: client.tool("task_memory_search", query=text),
        "regex search": lambda text: client.tool("task_memory_search", query=r"err\d+7\b", regex=True),
        "page list": lambda text: client.get("/cards/cards", project=PROJECT, tiers="all"),
    }
    writes = {
        "new card": save,
        "merge": lambda card: client.tool("task_memory_save", name=card.name, body="## Later\n\nMore."),
        "load": lambda card: client.tool("task_memory_load", name=card.name),
    }
    for calls, inputs in ((reads, questions), (writes, new)):
        figures |= {f"{name}, ms p50 / p95": measure(call, inputs) for name, call in calls.items()}
    return figures | {"resident, MB": f"{resident_mb(pid):.0f}"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", type=Path)
    parser.add_argument("--sizes", type=int, nargs="+", default=[0, 50, 5000])
    parser.add_argument("--idle", type=float, default=180)
    arguments = parser.parse_args()
    columns = []
    for size in arguments.sizes:
        with tempfile.TemporaryDirectory() as folder:
            daemon = Daemon(Path(folder))
            try:
                columns.append(run(Texts(arguments.datasets), size, arguments.idle, daemon))
            finally:
                daemon.close()
    headings = ["", *(f"{size:,} cards" for size in arguments.sizes)]
    print_table(headings, ([name, *(column[name] for column in columns)] for name in columns[0]))


if __name__ == "__main__":
    main()
