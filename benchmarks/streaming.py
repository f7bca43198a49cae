"""Peak memory of `classmetrics evaluate` on 100 million rows. It writes about 2 GB to a temporary folder.

python -m benchmarks.streaming
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pyarrow.parquet as pq

from benchmarks.tools import MIB, predictions, row, table, watching

BLOCK = 10**6


def main() -> None:
    block = predictions(BLOCK, 20, text=True)
    accuracy = (block["y_true"] == block["y_pred"]).mean()
    lines, arrow = block.write_csv(include_header=False).encode(), block.to_arrow()
    table("File", "Size", "Time", "Peak memory")
    with tempfile.TemporaryDirectory() as folder:
        for name, blocks in ((name, blocks) for name in ("rows.csv", "rows.parquet") for blocks in (10, 100)):
            path = Path(folder, name)
            with path.open("wb") as file:
                if name.endswith("csv"):
                    file.writelines([b"y_true,y_pred\n", *[lines] * blocks])
                else:
                    with pq.ParquetWriter(file, arrow.schema) as writer:
                        for _ in range(blocks):
                            writer.write_table(arrow)
            start = time.perf_counter()
            command = [sys.executable, "-m", "classmetrics", "evaluate", path, "--format=json"]
            with subprocess.Popen(command, stdout=subprocess.PIPE) as process, watching(process.pid) as peak:
                report = json.load(process.stdout)
            assert (report["rows"], report["overall"]["accuracy"]) == (blocks * BLOCK, accuracy)
            size, seconds = os.path.getsize(path) / MIB, time.perf_counter() - start
            row(f"{path.suffix[1:]}, {blocks}M rows", f"{size:,.0f} MiB", f"{seconds:.1f} s", f"{peak.mib:,.0f} MiB")


if __name__ == "__main__":
    main()
