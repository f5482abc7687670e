"""Scores `kgauge explain` on the slow kernels, and on CUDA sets its counters and its speed beside Nsight Compute's.

Usage: python3 benchmarks/explain.py build/kgauge cpu|cuda [FOLDER to keep the results in]
"""

import csv
import json
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from figures import Figure, report
from targets import REPEATS, ROOT

SLOW = ROOT / "benchmarks/slow"
NEED_COUNTERS = ("uncoalesced", "bank-conflicts", "divergence", "barriers", "latency", "rereads.passes", "tail.uneven")
# Bytes written to DRAM are left out: ncu starts from an empty cache, which keeps many of them.
NCU_METRICS = {
    "dram_read_bytes": "dram__bytes_read",
    "load_requests": "l1tex__t_requests_pipe_lsu_mem_global_op_ld",
    "load_sectors": "l1tex__t_sectors_pipe_lsu_mem_global_op_ld",
    "store_sectors": "l1tex__t_sectors_pipe_lsu_mem_global_op_st",
    "shared_wavefronts": "l1tex__data_pipe_lsu_wavefronts_mem_shared",
    "instructions": "smsp__inst_executed",
}
RECORDED_KEYS = (
    *("id", "kernel", "status", "time_us", "busy_us", "host_us", "kernels", "flops", "bytes", "launches", "roofline"),
    *("precision", "accumulate", "resources"),
)
Case = dict[str, Any]


def explained(binary: Path, saved: Path, *words: str | Path) -> list[Case]:
    done = subprocess.run([binary, "explain", *words, "--json", saved], capture_output=True, text=True, check=False)
    if done.returncode != 0:
        print(done.stdout, done.stderr)
    return [case for case in json.loads(saved.read_text())["cases"] if case["status"] != "skipped"]


def planted_line(source: Path, label: str) -> int | None:
    lines = source.read_text().splitlines()
    return next((i for i, line in enumerate(lines, 1) if label in line.partition("// planted:")[2].split()), None)


def planted_lines(case: Case) -> list[int]:
    lines = (planted_line(source, case["kernel"].split(".")[1]) for source in SLOW.glob("*.c*"))
    return [line for line in lines if line]


def is_right(case: Case) -> bool:
    cause = case["kernel"].split(".")[0]
    findings = case.get("findings") or []
    if not case["params"]["slow"]:
        return case["status"] == "ok" and all(finding["cause"] != cause for finding in findings)
    if not findings or findings[0]["cause"] != cause:
        return False
    return all(findings[0]["line"] and abs(findings[0]["line"] - line) <= 2 for line in planted_lines(case))


def shortened(value: Any) -> Any:
    """To four digits, and without what a reader takes to be there."""
    if isinstance(value, dict):
        return {key: shortened(each) for key, each in value.items() if each not in (None, [], "")}
    if isinstance(value, list):
        return [shortened(each) for each in value]
    return json.loads(f"{value:.4g}") if isinstance(value, float) else value


def record(saved: Path, recorded: Path) -> None:
    """Keeps what the rules read, a case to a line, for tests/explain/recorded_test.cpp."""
    document = json.loads(saved.read_text())
    lines = []
    for case in (case for case in document["cases"] if case["status"] == "ok"):
        kept = {key: case[key] for key in RECORDED_KEYS}
        kept["profile"] = {**case["profile"], "sources": None}
        for kernel in kept["profile"]["kernels"]:
            kernel["sites"] = [{**site, "file": Path(site["file"]).name} for site in kernel["sites"]]
        kept["tensors"] = [{"name": tensor["name"], "type": tensor["type"]} for tensor in case["tensors"]]
        kept["metrics"] = [{"name": "planted_line", "value": line} for line in planted_lines(case)]
        lines.append(json.dumps(shortened(kept), separators=(",", ":")))
    head = json.dumps({"schema": document["schema"], "ceilings": shortened(document["ceilings"])})
    recorded.write_text(head[:-1] + ', "cases": [\n' + ",\n".join(lines) + "\n]}\n")


def scores(cases: list[Case], title: str) -> Iterator[Figure]:
    for case in cases:
        if not is_right(case):
            print("  missed:", case["id"], [(each["cause"], each["line"]) for each in case.get("findings") or []])
    slow = [is_right(case) for case in cases if case["params"]["slow"]]
    yield Figure(f"{title}: of {len(slow)}, planted cause first, %", [100 * sum(slow) / len(slow)], least=90)
    yield Figure(f"{title}: twins accused", [sum(not is_right(c) for c in cases if not c["params"]["slow"])], 0)


def seconds(*command: str | Path) -> float:
    start = time.perf_counter()
    subprocess.run(command, capture_output=True, check=True)
    return time.perf_counter() - start


def beside_ncu(binary: Path, cases: list[Case], folder: Path) -> Iterator[Figure]:
    program = folder / "transposes"
    subprocess.run(["nvcc", "-arch=native", "-o", program, ROOT / "benchmarks/transposes.cu"], check=True)
    ncu = ["ncu", "--clock-control", "none"]
    metrics = ",".join(f"{name}.sum" for name in NCU_METRICS.values())
    for case in (case for case in cases if case["benchmark"] == "transpose" and case["params"]["slow"]):
        command = [
            *ncu,
            "--csv",
            "--print-units",
            "base",
            "--metrics",
            metrics,
            str(program),
            case["kernel"].split(".")[1],
        ]
        rows = csv.DictReader(
            line for line in subprocess.check_output(command, text=True).splitlines() if line[:1] == '"'
        )
        theirs = {row["Metric Name"]: float(row["Metric Value"].replace(",", "")) for row in rows}
        ours = case["profile"]["kernels"][0]["counters"]
        for key, name in NCU_METRICS.items():
            yield Figure(f"{case['kernel']}: {key} off ncu's by, %", [100 * (ours[key] / theirs[f"{name}.sum"] - 1)], 5)
    copy = shutil.copytree(SLOW, folder / "slow")
    ours_s = []
    for _ in range(REPEATS):
        with (copy / "transpose.cu").open("a") as source:
            source.write(f"// {time.time()}\n")
        ours_s.append(seconds(binary, "explain", copy / "transpose.toml", "--filter", "*tile/*slow=1"))
    theirs_s = [seconds(*ncu, "--set", "full", program) for _ in range(REPEATS)]
    yield Figure("from an edit to an explanation, s", ours_s, 2.5)
    yield Figure("  over ncu --set full", [a / b for a, b in zip(ours_s, theirs_s, strict=True)], 0.5)


def figures(binary: Path, device: str, kept: Path, folder: Path) -> Iterator[Figure]:
    cases = explained(binary, kept / "counters.json", SLOW, "--device", device)
    yield from scores(cases, device)
    if device == "cuda":
        record(kept / "counters.json", kept / "recorded.json")
        plain = explained(binary, kept / "no-counters.json", SLOW, "--device", device, "--no-counters")
        visible = [case for case in plain if not (case["params"]["slow"] and case["kernel"].startswith(NEED_COUNTERS))]
        yield from scores(visible, "without counters")
        yield from beside_ncu(binary, cases, folder)


def main() -> int:
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        kept = Path(sys.argv[3] if len(sys.argv) == 4 else folder)
        return report(figures(Path(sys.argv[1]).resolve(), sys.argv[2], kept, Path(folder)))


if __name__ == "__main__":
    sys.exit(main())
