"""Every public function and subcommand, on a usual input and on ones 10 and 100 times its size.

python benchmarks/product.py [rows | width | shell] [part of a job's name ...]
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import timing  # noqa: F401

PATIENCE = 90  # seconds for one job's three sizes
TIMES = (1, 10, 100)


def seconds(value):
    return f"{1000 * value:.2g} ms" if value < 0.0995 else f"{value:.{2 if value < 99.5 else 3}g} s"


def clock(call, *arguments):
    start = time.perf_counter()
    call(*arguments)
    return time.perf_counter() - start


def work(table, name, started):
    """In a process of its own: the time to the first result, and then that at each size."""
    import jobs

    size, make, job = jobs.TABLES[table][name]
    repr(job(make(size)))
    print(seconds(time.time() - float(started)), flush=True)
    for times in TIMES:
        print(seconds(clock(lambda d: repr(job(d)), make(size * times))), flush=True)


def python_row(table, name, folder):
    command = [sys.executable, Path(__file__).resolve(), "work", table, name, str(time.time())]
    try:
        printed = subprocess.run(
            command, cwd=folder, stdout=subprocess.PIPE, timeout=PATIENCE, check=False
        ).stdout
    except subprocess.TimeoutExpired as late:
        printed = (late.stdout or b"") + f"over {PATIENCE} s".encode()
    return printed.decode().splitlines()


def shell_row(words, folder):
    def run(times):
        command = [word.replace("FILE", f"{times}.csv") for word in words]
        subprocess.run(
            [sys.executable, "-m", "oneprior", *command],
            cwd=folder,
            check=True,
            capture_output=True,
        )

    run(1)  # so that the kernels are in Numba's cache
    return [seconds(clock(run, times)) for times in (TIMES if "FILE" in words else TIMES[:1])]


def main(folder, *words):
    import jobs

    tables = [word for word in words if word in jobs.TABLES] or jobs.TABLES
    parts = [word for word in words if word not in jobs.TABLES] or [""]
    for times in TIMES:
        jobs.frame(jobs.ROWS * times).to_csv(folder / f"{times}.csv", index=False)
    for table in tables:
        header = ["Job", *["Usual size"] * (table == "width"), *["Cold"] * (table != "shell")]
        header += ["Usual" if table == "shell" else "Warm", "10 times", "100 times"]
        print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
        for name, job in jobs.TABLES[table].items():
            if any(part in name for part in parts):
                cells = (
                    shell_row(job, folder) if table == "shell" else python_row(table, name, folder)
                )
                cells = [name, *[f"{job[0]}"] * (table == "width"), *cells]
                print(f"| {' | '.join(cells + [''] * (len(header) - len(cells)))} |", flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["work"]:
        work(*sys.argv[2:])
    else:
        with tempfile.TemporaryDirectory() as scratch:
            main(Path(scratch), *sys.argv[1:])
