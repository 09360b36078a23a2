"""What every benchmark shares. Import it before NumPy: it holds BLAS to one thread."""

import os
import shutil
import subprocess
import time

for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ[variable] = "1"


def best(call, repeats=5):
    """The least of several timings, after one call to warm up."""
    call()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def has_r(package):
    return bool(shutil.which("Rscript")) and r(f'cat(+requireNamespace("{package}"))') == [1]


def r(code):
    """The numbers that some R code prints."""
    done = subprocess.run(["Rscript", "-e", code], capture_output=True, text=True, check=True)
    return [float(word) for word in done.stdout.split()]


def report(job, measured, target, met):
    print(f"| {job} | {measured} | {target} | {'met' if met else 'MISSED'} |", flush=True)


def header():
    print("| Job | Measured | Target | |\n|---|---|---|---|")
