"""Two processes under torchrun."""

import subprocess
import sys

import numpy as np

from kbqa_embeddings import Embeddings, Recipe, train

SETTINGS = {
    "dimension": 16,
    "batch_size": 32,
    "negatives": 8,
    "group_size": 2,
    "epochs": 5,
    "n3": 0.05,
    "initial_scale": 0.1,
}
WORKER = f"""
import os, pathlib, signal, sys
import numpy as np
from kbqa_embeddings import Recipe, batches, checkpoints, train

folder, rank = pathlib.Path(sys.argv[1]), os.environ["RANK"]
checkpoints.INTERVAL_SECONDS = 0
at, steps = batches.Batches.at, []

def mortal(self, step, *rest):
    steps.append(step)
    if rank == "1" and step == 20 and steps[0] == 0:
        os.kill(os.getpid(), signal.SIGKILL)
    return at(self, step, *rest)

batches.Batches.at = mortal
recipe = Recipe("complex", **{SETTINGS})
train(np.load(folder / "facts.npy"), 84, 3, recipe, device="cpu", checkpoint=folder).save(folder / rank)
"""


def test_a_killed_worker_ends_the_run_and_the_resumed_one_matches_a_single_process(families, tmp_path):
    np.save(tmp_path / "facts.npy", families[0])
    (tmp_path / "worker.py").write_text(WORKER)
    launcher = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
    command = [*launcher, "--nproc-per-node=2", tmp_path / "worker.py", tmp_path]
    assert subprocess.run(command, capture_output=True, timeout=120).returncode != 0
    assert not (tmp_path / "0").exists()
    subprocess.run(
        command, capture_output=True, timeout=120, check=True
    )  # It would die again at a fresh start.
    first, second = (Embeddings.load(tmp_path / rank) for rank in "01")
    assert np.array_equal(first.entity_rows, second.entity_rows)
    alone = train(families[0], 84, 3, Recipe("complex", **SETTINGS), device="cpu")
    # Only the order and the rounding of sums differ.
    assert np.abs(first.entity_rows - alone.entity_rows).mean() < 0.05 * np.abs(alone.entity_rows).mean()
