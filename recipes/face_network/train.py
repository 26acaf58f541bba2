"""Train the face network on one thread for a set wall-clock time."""

import argparse
import time
from pathlib import Path

import cv2
import numpy as np
import torch

from .checkpoint import TrainingState
from .loss import detection_loss
from .mining import mine
from .mosaic import SIDE, Mosaic, draw_mosaic
from .network import cell_grid
from .pictures import read_training_pictures
from .restore import restore
from .sampler import Sampler
from .targets import Targets, assign

_BATCH_SIZE = 8
_WARM_UP_STEPS = 150
_SCORE_LOSS_WEIGHT = 3.0
_STEPS_PER_AVERAGE = 8
_STEPS_PER_REPORT = 200
_REPORTS_PER_CHECKPOINT = 5
_CELLS = cell_grid(SIDE, SIDE)
_HAS_BFLOAT16 = torch.cpu.get_capabilities().get("avx512_bf16", False)


def _pixels(mosaics: list[Mosaic]) -> torch.Tensor:
    return torch.from_numpy(np.stack([mosaic.pixels for mosaic in mosaics]))


def train_step(
    state: TrainingState, sampler: Sampler, rng: np.random.Generator, learning_rate: float
) -> tuple[float, float]:
    """Learn from one batch, and return its classification and box losses."""
    mosaics = [draw_mosaic(sampler, rng) for _ in range(_BATCH_SIZE)]
    assigned = [assign(_CELLS, mosaic.faces, mosaic.ignored) for mosaic in mosaics]
    targets = Targets(*map(np.stack, zip(*assigned, strict=True)))
    with torch.autocast("cpu", enabled=_HAS_BFLOAT16):
        outputs = state.network(_pixels(mosaics)).float()
    score_loss, box_loss = detection_loss(outputs, _CELLS, targets)
    (_SCORE_LOSS_WEIGHT * score_loss + box_loss).backward()
    for optimiser in state.optimisers.values():
        optimiser.param_groups[0]["lr"] = learning_rate
        optimiser.step()
        optimiser.zero_grad()
    state.step += 1
    if state.step % _STEPS_PER_AVERAGE == 0:
        state.averaged.update_parameters(state.network)
    mine(sampler, mosaics, outputs.detach(), _CELLS, targets)
    return score_loss.item(), box_loss.item()


def train(
    state: TrainingState,
    sampler: Sampler,
    rng: np.random.Generator,
    *,
    peak_rate: float,
    deadline: float,
    checkpoint: Path,
) -> None:
    """Warm up, then lower the learning rate linearly to zero at `deadline` (`time.monotonic`)."""
    duration = deadline - time.monotonic()
    first_step = state.step
    losses = []
    while (remaining := deadline - time.monotonic()) > 0:
        warmth = min((state.step - first_step + 1) / _WARM_UP_STEPS, 1)
        rate = peak_rate * warmth * remaining / duration
        losses.append(train_step(state, sampler, rng, rate))
        if state.step % _STEPS_PER_REPORT == 0:
            score_loss, box_loss = np.mean(losses, 0)
            print(
                f"step {state.step}  {remaining / 60:.1f} min left  rate {rate:.5f}  "
                f"score loss {score_loss:.4f}  box loss {box_loss:.4f}",
                flush=True,
            )
            losses.clear()
            sampler.refresh()
        if state.step % (_STEPS_PER_REPORT * _REPORTS_PER_CHECKPOINT) == 0:
            state.save(checkpoint)
    state.save(checkpoint)
    print(f"finished at step {state.step}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labels", type=Path, nargs="+", help="COCO files; one must list animals")
    parser.add_argument("--checkpoint", type=Path, required=True, help="the file to write")
    parser.add_argument("--minutes", type=float, required=True, help="loading included")
    parser.add_argument("--resume", type=Path, help="a checkpoint to start a new schedule from")
    parser.add_argument("--model", type=Path, help="or a saved model to start from")
    parser.add_argument("--learning-rate", type=float, default=3e-3, help="at its peak")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    deadline = time.monotonic() + 60 * args.minutes

    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.manual_seed(args.seed)
    state = TrainingState()
    if args.resume:
        state.load(args.resume)
    rng = np.random.default_rng([args.seed, state.step])
    pictures = [picture for path in args.labels for picture in read_training_pictures(path)]
    print(len(pictures), "pictures,", sum(len(picture.faces) for picture in pictures), "faces")
    sampler = Sampler(pictures, rng)
    if args.model:
        restore(state.network, args.model, _pixels([draw_mosaic(sampler, rng) for _ in range(64)]))
    train(
        state,
        sampler,
        rng,
        peak_rate=args.learning_rate,
        deadline=deadline,
        checkpoint=args.checkpoint,
    )


if __name__ == "__main__":
    main()
