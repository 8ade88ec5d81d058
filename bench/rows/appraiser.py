"""The built-in appraiser, on a usual turn and a very long one."""

import subprocess


def run() -> None:
    subprocess.run(
        ["cargo", "run", "--quiet", "--release", "-p", "seamgate-appraiser", "--example", "speed"], check=True
    )
